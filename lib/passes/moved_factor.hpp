// A factor of a product, followed back through changes of layout to the node that gives its values.
#pragma once

#include "passes/rewrite.hpp"

namespace Mln {

struct MovedFactor {
    const Node* source;
    std::vector<const Node*> moves;  ///< Transposes and reshapes, in their order.

    static MovedFactor of(const Graph& graph, Value factor);

    /// Whether an operand that `source` broadcasts is one number, or one for each position along that axis of the
    /// factor.
    bool varies_only_along(const Graph& graph, Value operand, std::optional<size_t> axis) const;
    /// Takes another tensor of the source's shape through the same moves.
    Value move(Rewrite& rewrite, Value value) const;
};

/// The axis of the second factor that becomes the last of the result.
size_t column_axis(const Graph& graph, const Node& product);

}  // namespace Mln
