// left - right.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Subtract {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

}  // namespace Mln::Sdk::Functional
