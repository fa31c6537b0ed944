// Batch normalisation, with the parameters weight, bias, running_mean and running_var, each [channels].
#pragma once

#include <mln/sdk/module.hpp>

namespace Mln::Sdk::Nn {

class BatchNorm2D : public Module {
public:
    explicit BatchNorm2D(const Extent& channels, double epsilon = 1e-5);
    Tensor forward(const AtSite<Tensor>& input);

private:
    double epsilon_;
};

}  // namespace Mln::Sdk::Nn
