// The guards and edits that graph transformations share. The edits keep placements valid.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// As in "RELU %12", for refusals.
std::string label(const Node& node);
/// The shape of a node's first result.
const Shape& shape_of(const Node& node);
/// Whether it is a kernel's work, rather than a region's input or output, or a branch or loop.
bool is_dataflow(const Graph& graph, NodeId id);
/// The one node that reads this one, in however many operands.
std::optional<NodeId> only_reader(const Graph& graph, NodeId id);
/// The policy's dtype, if it is f16 or bf16.
std::optional<DType> narrow_dtype(const NodePolicy& policy);

Refusal check_opcode(const Node& node, std::initializer_list<Opcode> opcodes);
Refusal check_same_policy(const Node& a, const Node& b);
/// Also accepts policies that differ in their device or in a 16-bit dtype, which no order of axes depends on.
Refusal check_layout_passes(const Node& a, const Node& b);
/// Refuses a node that shares its kernel: changing who reads what would break the group.
Refusal check_ungrouped(const Graph& graph, const Node& node);
/// Also refuses quantized, sparse and data-dependent values, whose descriptions a new node would lose.
Refusal check_rewritable(const Graph& graph, const Node& node);
/// That both can be rewritten, and into one node.
Refusal check_mergeable(const Graph& graph, const Node& producer, const Node& reader);
/// That the node can be computed at build time.
Refusal check_foldable(const Graph& graph, const Node& node);

/// Replaces one node by new ones, which take its place in the order. A new node on constants is Folded.
class Rewrite {
public:
    Rewrite(Graph& graph, NodeId replaced) : graph_(graph), replaced_(graph.node(replaced)) {}

    /// Adds a node with the path, origins and policy of the replaced one.
    Value add(Opcode opcode, std::vector<Value> operands, Attributes attributes = {});
    /// Adds a copy of `model` with other operands, and with `changes` to its attributes.
    Value add_like(Node model, std::vector<Value> operands, const Attributes& changes = {});
    /// The same, but with the policy of the replaced node.
    Value adopt(Node model, std::vector<Value> operands, const Attributes& changes = {});
    /// Just `value` if it has that shape.
    Value reshape(Value value, const Shape& shape);

    /// Makes the readers read `value`, and removes the replaced node and the operands that only it read.
    NodeId finish(Value value);

private:
    Graph& graph_;
    const Node& replaced_;
};

/// Adds a copy of a node just before it, with its placement, other operands, and `changes` to its attributes.
NodeId insert_copy(Graph& graph, NodeId id, std::vector<Value> operands, const Attributes& changes = {});
/// Puts such a copy in the place of a node with one result. Its group stays as it is.
NodeId replace_with_copy(Graph& graph, NodeId id, std::vector<Value> operands, const Attributes& changes);

/// Erases a node that has no readers. What was fused into it gets a kernel of its own.
void remove_node(Graph& graph, NodeId id);

}  // namespace Mln
