// Weights on the Hugging Face hub, through its standard cache and its own client.
#pragma once

#include "support/files.hpp"

namespace Mln {

/// The cached folder with the safetensors files of a repository's main branch. Fetches them if they are not all there.
Path hub_snapshot(const std::string& repository);

}  // namespace Mln
