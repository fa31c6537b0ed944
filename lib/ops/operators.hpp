// The definitions of all opcodes.
#pragma once

#include "graph/operator.hpp"

namespace Mln {

const OperatorSet& builtin_operators();

}  // namespace Mln
