// Values that the source gives: an f32 scalar, or a tensor's elements in row-major order.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Constant {
    static Tensor build(Operations& operations, double value);
    static Tensor build(Operations& operations, const std::vector<float>& values, const Shape& shape);
    static Tensor build(Operations& operations, const std::vector<double>& values, const Shape& shape);
    static Tensor build(Operations& operations, const std::vector<int64_t>& values, const Shape& shape);
};

}  // namespace Mln::Sdk::Functional
