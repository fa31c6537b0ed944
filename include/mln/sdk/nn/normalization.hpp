// Normalisations with weights.
#pragma once

#include <mln/sdk/module.hpp>

namespace Mln::Sdk::Nn {

class RMSNorm : public Module {
public:
    explicit RMSNorm(const Extent& size, double epsilon = 1e-5);
    Tensor forward(const AtSite<Tensor>& input);

private:
    double epsilon_;
};

class GroupNorm : public Module {
public:
    GroupNorm(int64_t groups, const Extent& channels, double epsilon = 1e-5);
    Tensor forward(const AtSite<Tensor>& input);

private:
    int64_t groups_;
    double epsilon_;
};

}  // namespace Mln::Sdk::Nn
