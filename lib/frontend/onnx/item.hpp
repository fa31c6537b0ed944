// The values of an ONNX graph while it is imported. Sequences and optionals exist only then.
#pragma once

#include "frontend/import/builder.hpp"
#include "frontend/onnx/data.hpp"

namespace Mln::Onnx {

using namespace Import;

/// A sequence whose length is not constant: tensors of one shape, along a new first axis.
struct Stacked {
    Tensor rows;
};

struct Item {
    /// An input that is left out, or an optional without an element. One with an element is that element.
    Item() = default;
    Item(const Tensor& tensor) : held(tensor) {}
    explicit Item(Tensors sequence) : held(std::move(sequence)) {}
    Item(const Stacked& sequence) : held(sequence) {}

    bool is_absent() const { return std::holds_alternative<std::monostate>(held); }
    bool is_tensor() const { return std::holds_alternative<Tensor>(held); }
    const Stacked* stacked() const { return std::get_if<Stacked>(&held); }
    /// These throw Error if it is something else.
    const Tensor& tensor() const;
    const Tensors& sequence() const;

    std::variant<std::monostate, Tensor, Tensors, Stacked> held;
    const ElementType* widened_from = nullptr;  ///< The type that it has in the file, if that is not plain.
    bool is_guess = false;                      ///< It follows from a stand-in for the result of a node at fault.
    std::set<std::string> inputs;               ///< Some of the model's inputs on whose data it depends.
};

using Items = std::vector<Item>;

/// Whether the output at a position is needed. One that is not is absent, and what only it needs is not imported.
using Wanted = std::function<bool(size_t)>;

inline bool every_output(size_t /*position*/) {
    return true;
}

/// Every tensor of the items, for a branch or a loop to carry.
Tensors flatten(const Items& items);
/// Undoes `flatten`, for tensors that stand for those of `like`.
Items regroup(const Tensors& tensors, Items like);
/// Whether one list can be regrouped like the other.
bool same_structure(const Items& a, const Items& b);

/// Throws Unsupported if an operator of this type would give another result for a widened input than for the original.
/// Marks the outputs that are widened in turn.
void follow_widened(const std::string& type, const Items& inputs, Items& outputs);

}  // namespace Mln::Onnx
