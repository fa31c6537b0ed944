// A fully connected layer, with the parameters weight [output, input] and bias [output].
#pragma once

#include <mln/sdk/module.hpp>

namespace Mln::Sdk::Nn {

class Linear : public Module {
public:
    struct Options {
        Extent input, output;
        bool bias = true;
    };

    explicit Linear(const Options& options);
    Linear(const Extent& input, const Extent& output);
    Tensor forward(const AtSite<Tensor>& input);
};

}  // namespace Mln::Sdk::Nn
