// Lowers a node, with the nodes that are fused into it, to one kernel.
#pragma once

#include "graph/graph.hpp"
#include "loop/kernel.hpp"

namespace Mln {

struct LoweredKernel {
    Kernel kernel;
    std::vector<Value> inputs;    ///< For its first arguments. The others are the node's results.
    std::vector<NodeId> members;  ///< Each after those that it reads.
};

/// Those of the graph's dimensions that have one of the names, in its order. The others take no time.
std::vector<Dimension> dimensions_named(const Graph& graph, const std::set<std::string>& names);

LoweredKernel lower_kernel(const Graph& graph, NodeId root);
/// Without the nodes that are fused into it, and in a time that does not grow with the graph's dimensions. A variable
/// may have the name of one that the node does not use.
LoweredKernel lower_alone(const Graph& graph, NodeId id);
/// For an UPDATE_REGION. The target is no argument: the kernel writes the region into a result that holds it already.
LoweredKernel lower_region_kernel(const Graph& graph, NodeId update);
/// For a concatenation or pad whose result holds these operands already. The kernel writes the rest.
LoweredKernel lower_rest_kernel(const Graph& graph, NodeId whole, const std::set<size_t>& held);

}  // namespace Mln
