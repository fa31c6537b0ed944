// Joining tensors along an axis, and taking one apart.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Concat {
    static Tensor build(Operations& operations, const std::vector<Tensor>& parts, int64_t axis = 0);
};

/// Joins along a new axis.
struct Stack {
    static Tensor build(Operations& operations, const std::vector<Tensor>& parts, int64_t axis = 0);
};

/// Parts of one size, of which the last may be shorter; or parts of the listed sizes.
struct Split {
    using Options = Shape;
    static std::vector<Tensor> build(Operations& operations, const Tensor& input, int64_t axis, int64_t size);
    static std::vector<Tensor> build(Operations& operations, const Tensor& input, int64_t axis, const Options& sizes);
};

/// One tensor for each position along the axis, without that axis.
struct Unbind {
    static std::vector<Tensor> build(Operations& operations, const Tensor& input, int64_t axis = 0);
};

}  // namespace Mln::Sdk::Functional
