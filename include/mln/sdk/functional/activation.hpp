// Further activation functions.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct LeakyReLU {
    static Tensor build(Operations& operations, const Tensor& x, double negative_slope = 0.01);
};

/// The weight has one slope, or one for each position along axis 1.
struct PReLU {
    static Tensor build(Operations& operations, const Tensor& x, const Tensor& weight);
};

struct ELU {
    static Tensor build(Operations& operations, const Tensor& x, double alpha = 1);
};

struct HardSwish {
    static Tensor build(Operations& operations, const Tensor& x);
};

struct HardSigmoid {
    static Tensor build(Operations& operations, const Tensor& x);
};

struct Softplus {
    static Tensor build(Operations& operations, const Tensor& x);
};

struct Clamp {
    static Tensor build(Operations& operations, const Tensor& x, const Operand& least, const Operand& most);
};

}  // namespace Mln::Sdk::Functional
