// Convolves [N, C, H, W] with a weight [output, C / groups, height, width].
#pragma once

#include <mln/sdk/operations.hpp>
#include <mln/sdk/options.hpp>

namespace Mln::Sdk::Functional {

struct Conv2D {
    using Options = ConvolutionOptions;
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& weight, const Options& options);
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias = {}, const Options& options = {});
};

}  // namespace Mln::Sdk::Functional
