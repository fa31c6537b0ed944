// Functional::Add as a module.
#pragma once

#include <mln/sdk/module.hpp>

namespace Mln::Sdk::Nn {

class Add : public Module {
public:
    Tensor forward(const Tensor& left, const Tensor& right, CallSite site = CallSite::here());
};

}  // namespace Mln::Sdk::Nn
