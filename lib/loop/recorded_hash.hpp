// The hashes by which records, tuned files and caches of steps name kernels.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "loop/text.hpp"

namespace Mln {

/// The structural hash, but for the bits of NaNs, on which no step depends.
std::string recorded_hash(const Kernel& kernel);

/// One for each of a program's kernels. Of those that differ only in such bits, the later get hashes of their own.
std::vector<std::string> recorded_hashes(std::span<const Kernel> kernels);

}  // namespace Mln
