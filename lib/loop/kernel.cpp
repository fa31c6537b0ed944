#include "loop/kernel.hpp"

#include <array>

#include "loop/walk.hpp"

namespace Mln {

std::string_view type_of(const Statement& statement) {
    constexpr std::array loops{"for", "map", "reduce"};
    constexpr std::array others{"", "if", "allocate", "let", "index", "store", "accumulate", "prefetch", "barrier"};
    const Loop* loop = statement.as<Loop>();
    return loop ? loops.at(static_cast<size_t>(loop->kind)) : others.at(statement.node.index());
}

std::optional<std::string> element_type(const Kernel& kernel, ElementId id) {
    const Statement* statement = find_statement(kernel, id);
    return statement ? std::optional<std::string>(type_of(*statement)) : std::nullopt;
}

void number_statements(Kernel& kernel) {
    ElementId highest = 0;
    walk(kernel.body, [&](const Statement& statement) { highest = std::max(highest, statement.id); });
    walk_mutable(kernel.body, [&](Statement& statement) {
        if (statement.id == 0) statement.id = ++highest;
    });
}

Index address_of(const KernelBuffer& buffer, std::span<const Index> indices) {
    return buffer.offset + linearize(indices, buffer.strides.empty() ? dense_strides(buffer.shape) : buffer.strides);
}

Index span_of(const KernelBuffer& buffer) {
    if (buffer.strides.empty()) return buffer.offset + product(buffer.shape);
    Index last = buffer.offset;
    for (size_t axis = 0; axis < buffer.shape.size(); ++axis)
        last = last + max((buffer.shape[axis] - 1) * buffer.strides[axis], 0);
    return last + 1;
}

}  // namespace Mln
