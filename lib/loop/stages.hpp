// Which of a kernel's stages touch each buffer.
#pragma once

#include <algorithm>

#include "loop/kernel.hpp"

namespace Mln {

/// Positions among the statements of a block. Both ends are included.
struct Stages {
    size_t first = 0, last = 0;

    Stages joined(Stages other) const { return {std::min(first, other.first), std::max(last, other.last)}; }
};

/// Those that it reads or writes, at any depth. A prefetch does not count.
std::set<std::string> buffers_accessed(const Statement& statement);

/// The branch, if that is all there is in the block. Each of its arms is then a version of the whole.
const If* versions_of(const Block& block);

/// By the buffers' names. Versions count their stages side by side, as only one of them runs.
std::map<std::string, Stages> stages_of_buffers(const Block& block);

}  // namespace Mln
