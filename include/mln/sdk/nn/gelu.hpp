// Functional::GELU as a module.
#pragma once

#include <mln/sdk/module.hpp>
#include <mln/sdk/options.hpp>

namespace Mln::Sdk::Nn {

class GELU : public Module {
public:
    using Options = GeluOptions;

    explicit GELU(const Options& options = {}) : options_(options) {}
    Tensor forward(const AtSite<Tensor>& input);

private:
    Options options_;
};

}  // namespace Mln::Sdk::Nn
