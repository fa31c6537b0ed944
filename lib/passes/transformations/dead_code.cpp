// Removes a node that nothing reads.
//
//   a = EXP(x);  b = NEG(x);  CIRCLEOUTPUT(b)   =>   b = NEG(x);  CIRCLEOUTPUT(b)
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {

Refusal DeadCode::check(const Graph& graph) const {
    const Node& dead = graph.node(node);
    if (graph.category(node) == Category::Boundary) return refuse("{} is part of its region's signature", label(dead));
    if (graph.category(node) == Category::Control) return refuse("{} owns regions", label(dead));
    if (!graph.readers(node).empty()) return refuse("{} has readers", label(dead));
    return accepted;
}

void DeadCode::apply(Graph& graph) const {
    remove_node(graph, node);
}

}  // namespace Mln
