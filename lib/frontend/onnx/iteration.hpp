// What Loop and Scan have in common: a body that is repeated, values that it carries, and results that are stacked.
#pragma once

#include "frontend/onnx/item.hpp"

namespace Mln::Onnx {

/// What one run of the body gives.
struct Step {
    std::optional<Tensor> proceed;
    Items carried;
    Items scanned;  ///< Tensors, or absent where nobody wants them.
};

struct Iteration {
    /// How the body says whether there is another run: not at all, by repeating what it was told, or by itself.
    enum class Condition { None, Repeated, Computed };

    std::optional<Tensor> count;    ///< The most runs. If it depends on data, it is the node's first input.
    std::optional<Tensor> proceed;  ///< Whether there is a first run.
    Items carried;
    size_t scanned_count = 0;
    /// `number` is an i64 scalar that counts from 0, and is known as an extent. The body may be built several times.
    std::function<Step(const Tensor& number, const Items& carried)> body;
    Condition condition = Condition::None;
    /// Hears how often the body is built at least. If the loop is unrolled, that is before the work.
    std::function<void(int64_t)> expect_bodies = [](int64_t) {};
};

/// A condition as a scalar of bool. Without one, true.
Tensor as_flag(Builder& builder, const std::optional<Tensor>& condition);
/// Its value, if that is constant.
std::optional<bool> known_flag(Builder& builder, const std::optional<Tensor>& condition);

/// The last carried values, and then each scanned value stacked along a new first axis.
/// Builds a WHILE if it can, and otherwise unrolls.
Items iterate(Builder& builder, const Iteration& iteration);

/// The tensors, which have one shape, along a new axis.
Tensor stack(Tensors tensors, int64_t axis);
/// The sequence with each of the rows after it.
Stacked extended(const Item& sequence, const Tensor& rows);

}  // namespace Mln::Onnx
