// Convolutions besides Conv2D. Channels come before the spatial axes, and the shapes give the count of groups.
#pragma once

#include <mln/sdk/operations.hpp>
#include <mln/sdk/options.hpp>

namespace Mln::Sdk::Functional {

struct SlidingOptions {
    AxisSizes stride = 1;
    AxisSizes padding = 0;
    AxisSizes dilation = 1;
};

/// The weight is [output, input / groups, kernel...].
template <size_t axes>
struct Conv {
    using Options = SlidingOptions;
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& weight, const Options& options);
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias = {}, const Options& options = {});
};
using Conv1D = Conv<1>;
using Conv3D = Conv<3>;

/// A Conv2D with a group for each channel, by an opcode that is faster at that.
struct DepthwiseConv2D {
    using Options = ConvolutionOptions;
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& weight, const Options& options);
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias = {}, const Options& options = {});
};

struct ConvTransposeOptions {
    AxisSizes stride = 1;
    AxisSizes padding = 0;
    AxisSizes output_padding = 0;
    int64_t groups = 1;  ///< Here the shapes do not give it.
    AxisSizes dilation = 1;
};

/// The weight is [input, output / groups, kernel...].
template <size_t axes>
struct ConvTranspose {
    using Options = ConvTransposeOptions;
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& weight, const Options& options);
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias = {}, const Options& options = {});
};
using ConvTranspose1D = ConvTranspose<1>;
using ConvTranspose2D = ConvTranspose<2>;
using ConvTranspose3D = ConvTranspose<3>;

}  // namespace Mln::Sdk::Functional
