// The smaller of two elements.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Minimum {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

}  // namespace Mln::Sdk::Functional
