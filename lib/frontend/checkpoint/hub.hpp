// Weights on the Hugging Face hub, through its standard cache and its own client.
#pragma once

#include <optional>

#include "support/files.hpp"

namespace Mln {

/// The cached folder with the safetensors files of a repository's main branch. Fetches them if they are not all there.
Path hub_snapshot(const std::string& repository);

inline constexpr const char* config_name = "config.json";

/// Fetches the config.json of the same commit into that folder. None if the repository has no such file.
std::optional<Path> hub_config(const std::string& repository);

/// One file of the repository's main branch, at the commit that the cache has, if it has one. Fetches it if need be.
/// None if the repository has no such file.
std::optional<Path> hub_file(const std::string& repository, const std::string& file);

}  // namespace Mln
