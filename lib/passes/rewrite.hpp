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

Refusal check_opcode(const Node& node, std::initializer_list<Opcode> opcodes);
Refusal check_same_policy(const Node& a, const Node& b);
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
    /// Just `value` if it has that shape.
    Value reshape(Value value, const Shape& shape);

    /// Makes the readers read `value`, and removes the replaced node and the operands that only it read.
    NodeId finish(Value value);

private:
    Graph& graph_;
    const Node& replaced_;
};

/// Erases a node that has no readers. What was fused into it gets a kernel of its own.
void remove_node(Graph& graph, NodeId id);

}  // namespace Mln
