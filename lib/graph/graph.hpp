// The graph IR: regions of nodes in an order in which they can run.
#pragma once

#include <deque>

#include "graph/operator.hpp"

namespace Mln {

/// A region's inputs and outputs are its Input and Output nodes, in order. It uses no value of another region.
struct Entrypoint {
    std::string name;
    RegionId region = 0;
};

/// Nodes keep their ids and addresses for as long as they exist. Each edit costs no more than the nodes that it
/// touches.
class Graph {
public:
    /// The operators must outlive the graph.
    explicit Graph(const OperatorSet& operators);

    const std::vector<Dimension>& dimensions() const { return dimensions_; }
    const Ranges& ranges() const { return ranges_; }
    const std::vector<Entrypoint>& entrypoints() const { return entrypoints_; }
    RegionId region_count() const { return static_cast<RegionId>(regions_.size()); }

    /// Null if there is no such node.
    const Node* find(NodeId id) const;
    const Node& node(NodeId id) const { return slots_.at(id).node; }
    const Node& producer(Value value) const { return node(value.node); }
    const TensorType& type(Value value) const { return producer(value).results.at(value.result); }
    const Operator& definition(Opcode opcode) const;
    Category category(NodeId id) const { return definition(node(id).opcode).category; }
    RegionId region_of(NodeId id) const { return slots_.at(id).region; }
    /// Whether the two are in one region, in this order.
    bool precedes(NodeId first, NodeId second) const;
    /// The nodes that read any result of this one, once for each operand that does.
    const std::multiset<NodeId>& readers(NodeId id) const { return slots_.at(id).readers; }

    /// The nodes of one region, or of all regions, in order. The list is a copy, so the graph may change meanwhile.
    std::vector<NodeId> nodes(RegionId region) const;
    std::vector<NodeId> nodes() const;
    std::vector<NodeId> nodes(RegionId region, Opcode opcode) const;

    /// Runs a node's shape rule without adding it. Throws Error if it is not valid.
    Inference infer(const Node& node, std::vector<TensorType>& results) const;

    void add_dimension(const Dimension& dimension);
    RegionId add_region();
    void add_entrypoint(Entrypoint entrypoint);

    /// These fill in default attributes and results, and throw Error if the node is not valid. A node whose id is 0
    /// gets the next one. A node without origins gets its own name as one. Results that it brings along keep their
    /// quantparam and sparsityparam.
    NodeId append(RegionId region, Node node);
    NodeId insert_before(NodeId position, Node node);

    /// Gives a node other operands of the same types.
    void set_operand(NodeId id, size_t position, Value value);
    /// Makes every reader of `from` read `to`, which must come before them.
    void replace_uses(Value from, Value to);
    /// The node must have no readers.
    void erase(NodeId id);
    void annotate(NodeId id, const Annotations& annotations) { slots_.at(id).node.annotations = annotations; }
    void rename(NodeId id, std::string name) { slots_.at(id).node.name = std::move(name); }
    void add_origins(NodeId id, const std::vector<std::string>& origins);

private:
    /// Slots form a doubly linked list for each region. Id 0 stands for none.
    struct Slot {
        Node node;
        RegionId region = 0;
        NodeId previous = 0, next = 0;
        uint64_t rank = 0;  ///< Grows along the list, with gaps for insertions.
        std::multiset<NodeId> readers;
    };
    struct Ends {
        NodeId first = 0, last = 0;
    };

    NodeId link(RegionId region, NodeId previous, NodeId next, Node&& node);
    void join(RegionId region, NodeId previous, NodeId next);
    void give_rank(NodeId id);

    const OperatorSet* operators_;
    std::vector<Dimension> dimensions_;
    Ranges ranges_;
    std::vector<Entrypoint> entrypoints_;
    std::vector<Ends> regions_;
    std::deque<Slot> slots_{1};
};

/// The opcode's name.
std::optional<std::string> element_type(const Graph& graph, ElementId id);

/// Equal for nodes that apply the same operator, with the same attributes, to the same operands.
std::string computation_key(const Node& node);

/// As in "%12", or "%12.1" for a result after the first.
std::string text_of(Value value);
Value parse_value(std::string_view text);

}  // namespace Mln
