// Further activations, and other modules that are one operation.
#pragma once

#include <mln/sdk/functional.hpp>
#include <mln/sdk/module.hpp>

#include <functional>

namespace Mln::Sdk::Nn {

/// An operation on one tensor. The constructor takes the operation's further arguments.
template <typename Operation>
class Apply : public Module {
public:
    template <typename... Arguments>
    explicit Apply(Arguments... arguments)
        : insert_([=, this](const Tensor& input) { return operations.insert<Operation>(input, arguments...); }) {}

    Tensor forward(const Tensor& input, CallSite site = CallSite::here()) {
        return site.run([&] { return insert_(input); });
    }

private:
    std::function<Tensor(const Tensor&)> insert_;
};

using ELU = Apply<Functional::ELU>;
using Flatten = Apply<Functional::Flatten>;
using HardSigmoid = Apply<Functional::HardSigmoid>;
using HardSwish = Apply<Functional::HardSwish>;
using LeakyReLU = Apply<Functional::LeakyReLU>;
using LogSoftmax = Apply<Functional::LogSoftmax>;
using ReLU6 = Apply<Functional::ReLU6>;
using Sigmoid = Apply<Functional::Sigmoid>;
using Softmax = Apply<Functional::Softmax>;
using Softplus = Apply<Functional::Softplus>;
using Tanh = Apply<Functional::Tanh>;

class PReLU : public Module {
public:
    /// One slope for all channels, or one for each.
    explicit PReLU(const Extent& slopes = 1);
    Tensor forward(const AtSite<Tensor>& input);
};

}  // namespace Mln::Sdk::Nn
