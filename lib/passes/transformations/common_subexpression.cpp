// Computes once what two nodes compute.
//
//   a = EXP(x);  b = EXP(x);  ADD(a, b)   =>   a = EXP(x);  ADD(a, a)
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {

Refusal CommonSubexpression::check(const Graph& graph) const {
    const Node& kept = graph.node(original);
    const Node& dropped = graph.node(duplicate);
    if (!is_dataflow(graph, original)) return refuse("{} is never merged with another node", label(kept));
    if (computation_key(kept) != computation_key(dropped) || kept.results != dropped.results)
        return refuse("{} and {} compute different values", label(kept), label(dropped));
    if (Refusal refusal = check_same_policy(kept, dropped)) return refusal;
    if (Refusal refusal = check_ungrouped(graph, kept)) return refusal;
    if (dropped.is_constant() && !kept.is_constant())
        return refuse("{} is folded, and {} is not", label(dropped), label(kept));
    if (!graph.precedes(original, duplicate))
        return refuse("{} does not come before {} in one region", label(kept), label(dropped));
    return accepted;
}

void CommonSubexpression::apply(Graph& graph) const {
    const Node& dropped = graph.node(duplicate);
    for (uint32_t result = 0; result < dropped.results.size(); ++result)
        graph.replace_uses({duplicate, result}, {original, result});
    graph.add_origins(original, dropped.origins);
    remove_node(graph, duplicate);
}

}  // namespace Mln
