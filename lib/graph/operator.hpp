// What defines an operator. Building, printing, parsing, hashing and lowering all work from this.
#pragma once

#include "graph/node.hpp"
#include "support/ranges.hpp"

namespace Mln {

class Graph;
class Lowering;
struct LazyTensor;

/// What passes may assume about an operator that they do not know by name.
enum class Category {
    Boundary,     ///< Inputs and outputs of regions, and what else the host must do though nothing reads it.
    Source,       ///< Constants, weights and extents.
    Elementwise,  ///< Each result element comes from the operands' elements at its position, with broadcasting.
    Movement,     ///< Each result element is a copy of an element of an operand, or a constant.
    Decoding,     ///< Each result element is a little arithmetic on a few elements of the operands' rows.
    Reduction,    ///< Pools, reductions and normalisations.
    Contraction,  ///< Sums of products.
    Sequential,   ///< Steps that depend on those before: recurrences, scans, searches and scatters.
    Control,      ///< Runs nested regions.
};

struct OperandSpec {
    enum class Count { One, Optional, Any };  ///< Only the last operands may be other than One.
    std::string name;
    Count count = Count::One;
};

struct AttributeSpec {
    std::string name;
    Attribute initial;  ///< Gives the attribute's kind and, unless it is required, its default.
    bool required = false;
};

/// An equality that could not be proved, and that the node needs when it runs.
struct Assumption {
    Index difference;
    std::string otherwise;  ///< What is wrong if the difference is not 0.
};

/// What a shape rule sees. The rule throws Error if the node is not valid.
struct Inference {
    const Graph& graph;
    const Node& node;
    std::vector<TensorType> operands;
    std::vector<Assumption> assumptions;

    /// Requires two extents to be equal: at once where that can be decided, else on entry. `what` names them.
    void require_equal(const Index& a, const Index& b, std::string_view what);
};

struct Operator {
    Opcode opcode;
    Category category;
    std::vector<OperandSpec> operands;
    std::vector<AttributeSpec> attributes;
    std::function<std::vector<TensorType>(Inference&)> infer;
    /// Empty for the operators that the host program carries out itself.
    std::function<std::vector<LazyTensor>(Lowering&)> lower;
};

using OperatorSet = std::map<Opcode, Operator>;

}  // namespace Mln
