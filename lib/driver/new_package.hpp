// `mlnc new`: a small graph package to start from.
#pragma once

#include <vector>

#include "support/files.hpp"

namespace Mln {

/// Fills a folder that is empty or does not exist yet. The package is named after it. Returns the files. Throws Error.
std::vector<Path> new_package(const Path& folder);

}  // namespace Mln
