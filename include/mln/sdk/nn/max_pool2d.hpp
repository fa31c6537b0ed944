// Functional::MaxPool2D as a module.
#pragma once

#include <mln/sdk/module.hpp>
#include <mln/sdk/options.hpp>

namespace Mln::Sdk::Nn {

class MaxPool2D : public Module {
public:
    using Options = PoolOptions;

    explicit MaxPool2D(const Options& options) : options_(options) {}
    Tensor forward(const AtSite<Tensor>& input);

private:
    Options options_;
};

}  // namespace Mln::Sdk::Nn
