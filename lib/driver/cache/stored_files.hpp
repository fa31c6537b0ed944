// A build's files in the cache. Each is a list of pieces, which are entries named by their own hashes. So the weights
// are kept once, though the object and the artifact both hold them, and other builds may too.
#pragma once

#include "driver/outputs.hpp"
#include "support/cache/cache.hpp"
#include "support/input_log.hpp"

namespace Mln {

/// Keeps the files of a build, which lie in one folder. Gives what restore_files needs.
std::string store_files(const std::vector<Path>& files, const Cache& cache, size_t jobs);

/// Stages those files for `folder`, but for any that is already right there. Of the result, only `files` is set.
/// Gives nothing if a piece is lost. Throws Error if the folder is at fault, or one of the inputs would be replaced.
std::optional<StagedBuild> restore_files(std::string_view stored, const Path& folder, const BuildInputs& inputs,
                                         const Cache& cache, size_t jobs);

}  // namespace Mln
