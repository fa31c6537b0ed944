// Normalisation of the last axis, with the parameters weight [size] and bias [size].
#pragma once

#include <mln/sdk/module.hpp>

namespace Mln::Sdk::Nn {

class LayerNorm : public Module {
public:
    explicit LayerNorm(const Extent& size, double epsilon = 1e-5);
    Tensor forward(const AtSite<Tensor>& input);

private:
    double epsilon_;
};

}  // namespace Mln::Sdk::Nn
