// Divides a model's kernels among machines that cannot talk to each other.
#pragma once

#include "loop/host.hpp"

namespace Mln {

struct Shard {
    size_t number = 1, count = 1;  ///< From 1.
};

/// For each kernel of a lowered program, whether it is this shard's. The shards get about equal work, by counts that
/// are the same on every machine.
std::vector<bool> kernels_of_shard(const Program& lowered, Shard shard);

}  // namespace Mln
