// The graph transformation that computes only what a slice keeps, and its pass.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// What a SLICE keeps of a tensor.
struct Part {
    Shape begin, size;

    bool operator==(const Part&) const = default;
};

Part part_of(const Node& slice);

/// The parts of a node's operands from which the same operator gives that part of its result, if there are such.
std::optional<std::vector<Part>> operand_parts(const Graph& graph, const Node& node, const Part& part);

struct HoistSlice {
    static constexpr std::string_view name = "HoistSlice";
    NodeId slice = 0;

    void declare(Arguments& arguments) { arguments.target(slice); }
    Refusal check(const Graph& graph) const;
    /// Gives the node that now computes the part.
    NodeId apply(Graph& graph) const;
};

/// Where most of a product or a norm would be thrown away, as are all rows but a class token's.
void hoist_slices(Recorder<Graph>& recorder);

}  // namespace Mln
