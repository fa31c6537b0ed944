// Works out which values lie inside the buffers of others, from the nodes that have Placement::View.
#pragma once

#include "graph/views.hpp"
#include "loop/kernel.hpp"

namespace Mln {

struct Home {
    Value owner;  ///< It has a dense buffer of its own.
    Layout layout;
};

/// A view is a wish. Where it cannot be met, the node still copies: a value has one home, only kernels follow strides,
/// and a model with kernels on a GPU has no homes at all.
class Homes {
public:
    explicit Homes(const Graph& graph);

    /// Null for a value that has a buffer of its own, or is a plain reshape of one.
    const Home* find(Value value) const;
    /// Whether its results are in memory as soon as its operands are, so that it needs no kernel.
    bool is_free(const Node& node) const { return free_.contains(node.id); }
    /// For a concatenation or pad, the operands that their producers write into its result.
    std::set<size_t> held_by(const Node& node) const;

    /// Gives a kernel's first arguments the strides of these values.
    void add_strides(Kernel& kernel, std::span<const Value> arguments) const;

private:
    Home home_of(Value value) const;
    bool is_view(const Node& node) const;
    bool readers_accept(Value value, const Layout& layout) const;
    bool move_in(Value value, const Home& home);
    void take_in_operands(const Node& node);
    void follow_operand(const Node& node);

    const Graph& graph_;
    std::map<Value, Home> homes_;
    std::set<NodeId> free_;
    std::map<NodeId, std::set<size_t>> held_;
};

}  // namespace Mln
