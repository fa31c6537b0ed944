// Convolutions besides Conv2D.
#pragma once

#include <mln/sdk/module.hpp>
#include <mln/sdk/options.hpp>

namespace Mln::Sdk::Nn {

struct ConvolutionLayerOptions {
    Extent input, output;
    AxisSizes kernel;
    AxisSizes stride = 1;
    AxisSizes padding = 0;
    AxisSizes output_padding = 0;  ///< Only a transposed convolution has any.
    AxisSizes dilation = 1;
    int64_t groups = 1;
    bool bias = true;
};

template <size_t axes>
class Conv : public Module {
public:
    using Options = ConvolutionLayerOptions;

    explicit Conv(const Options& options);
    Tensor forward(const AtSite<Tensor>& input);

private:
    Options options_;
};
using Conv1D = Conv<1>;
using Conv3D = Conv<3>;

template <size_t axes>
class ConvTranspose : public Module {
public:
    using Options = ConvolutionLayerOptions;

    explicit ConvTranspose(const Options& options);
    Tensor forward(const AtSite<Tensor>& input);

private:
    Options options_;
};
using ConvTranspose1D = ConvTranspose<1>;
using ConvTranspose2D = ConvTranspose<2>;
using ConvTranspose3D = ConvTranspose<3>;

}  // namespace Mln::Sdk::Nn
