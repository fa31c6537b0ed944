// Operations that scale each element by statistics of its neighbours.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct LogSoftmax {
    static Tensor build(Operations& operations, const Tensor& input, int64_t axis = -1);
};

/// Over the last axis.
struct RMSNorm {
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& weight, double epsilon = 1e-5);
};

/// Over each group of channels (axis 1) of each sample.
struct GroupNorm {
    static Tensor build(Operations& operations, const Tensor& input, int64_t groups,
                        const std::optional<Tensor>& weight = {}, const std::optional<Tensor>& bias = {},
                        double epsilon = 1e-5);
};

/// Over each channel (axis 1) of each sample.
struct InstanceNorm {
    static Tensor build(Operations& operations, const Tensor& input, const std::optional<Tensor>& weight = {},
                        const std::optional<Tensor>& bias = {}, double epsilon = 1e-5);
};

/// Over `size` neighbouring channels (axis 1).
struct LocalResponseNorm {
    static Tensor build(Operations& operations, const Tensor& input, int64_t size, double alpha = 1e-4,
                        double beta = 0.75, double k = 1);
};

}  // namespace Mln::Sdk::Functional
