// Lets a node's result and operands lie in one buffer. Kernels read a slice where it is, and write the parts of a
// concatenation where they belong.
//
//   kernel { CONV_2D }  kernel { CONV_2D }  kernel { CONCATENATION }   =>   kernel { CONV_2D }  kernel { CONV_2D }
#include "graph/views.hpp"
#include "passes/rewrite.hpp"
#include "passes/views.hpp"

namespace Mln {
namespace {

/// A view has no kernel for anything to be fused into. Only a concatenation or pad keeps one, for what it has to copy.
const Node* fused_source(const Graph& graph, const Node& node) {
    const Node& source = graph.producer(node.operands[0]);
    return operands_held(node) == 0 && source.annotations.placement == Placement::Fused ? &source : nullptr;
}

}  // namespace

Refusal UseView::check(const Graph& graph) const {
    const Node& target = graph.node(node);
    if (target.annotations.placement != Placement::Own) return refuse("{} has no kernel of its own", label(target));
    if (target.annotations.policy.device != Device::Local) return refuse("{} is not on the CPU", label(target));
    for (const Node* each = &target; each; each = fused_source(graph, *each))
        if (const auto obstacle = obstacle_to_view(graph, *each)) return refuse("{} {}", label(*each), *obstacle);
    return accepted;
}

void UseView::apply(Graph& graph) const {
    for (const Node* each = &graph.node(node); each; each = fused_source(graph, *each))
        graph.annotate(each->id, {each->annotations.policy, Placement::View});
}

}  // namespace Mln
