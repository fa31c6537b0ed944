// left < right, as a tensor of Bool.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Less {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

}  // namespace Mln::Sdk::Functional
