// Functional::Subtract as a module.
#pragma once

#include <mln/sdk/module.hpp>

namespace Mln::Sdk::Nn {

class Subtract : public Module {
public:
    Tensor forward(const AtSite<Tensor>& left, const Tensor& right);
};

}  // namespace Mln::Sdk::Nn
