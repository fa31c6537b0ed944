// Branches and loops that are decided when the model runs.
//
// Their functions are called once, at build time. They may use any tensor, weight and module from outside, but their
// own tensors leave only by being returned.
#pragma once

#include <mln/sdk/operations.hpp>

#include <functional>
#include <span>

namespace Mln::Sdk::Functional {

/// The results of one arm. The condition is a single bool, and both arms give the same types.
struct If {
    using Arm = std::function<std::vector<Tensor>()>;
    static std::vector<Tensor> build(Operations& operations, const Tensor& condition, const Arm& then,
                                     const Arm& otherwise);
};

/// Replaces the values by what the body makes of them, for as long as the condition holds. They keep their types.
struct While {
    using Condition = std::function<Tensor(std::span<const Tensor>)>;
    using Body = std::function<std::vector<Tensor>(std::span<const Tensor>)>;
    static std::vector<Tensor> build(Operations& operations, const std::vector<Tensor>& initial,
                                     const Condition& condition, const Body& body);
};

}  // namespace Mln::Sdk::Functional
