// Functional::ReLU as a module.
#pragma once

#include <mln/sdk/module.hpp>

namespace Mln::Sdk::Nn {

class ReLU : public Module {
public:
    Tensor forward(const AtSite<Tensor>& input);
};

}  // namespace Mln::Sdk::Nn
