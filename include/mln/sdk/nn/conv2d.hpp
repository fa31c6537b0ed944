// A convolution, with the parameters weight [output, input / groups, height, width] and bias [output].
#pragma once

#include <mln/sdk/module.hpp>
#include <mln/sdk/options.hpp>

namespace Mln::Sdk::Nn {

class Conv2D : public Module {
public:
    struct Options {
        Extent input, output;
        Size2D kernel;
        Size2D stride = 1;
        Size2D padding = 0;
        Size2D dilation = 1;
        Extent groups = 1;
        bool bias = true;
    };

    explicit Conv2D(const Options& options);
    Tensor forward(const AtSite<Tensor>& input);

private:
    Options options_;
};

}  // namespace Mln::Sdk::Nn
