// Blends each row of the image along its width once, into a stage. The result is then a blend of two whole rows of
// that, with the same roundings as before.
//
//   RESIZE_BILINEAR(x)   =>   RESIZE_BILINEAR(x, separable = 1)
#include "passes/resizing.hpp"
#include "passes/rewrite.hpp"

namespace Mln {
namespace {

/// Pixels of up to so many channels do not fill a vector, so each costs its own subscripts.
constexpr int64_t few_channels = 8;
/// From this growth on, wide pixels gain too.
constexpr int64_t large_growth = 4;

bool pays(const Graph& graph, const Node& resize) {
    const Shape &from = graph.type(resize.operands[0]).shape, &to = shape_of(resize);
    const int64_t growth = graph.ranges().proves_at_most(from[3], few_channels) ? 1 : large_growth;
    return graph.ranges().proves_at_most(growth * from[1], to[1]);
}

}  // namespace

Refusal UseSeparableResize::check(const Graph& graph) const {
    const Node& node = graph.node(resize);
    if (Refusal refusal = check_opcode(node, {Opcode::ResizeBilinear})) return refusal;
    if (node.integer("separable") != 0) return refuse("{} is separable already", label(node));
    if (node.is_constant() || node.annotations.policy.device != Device::Local)
        return refuse("{} is a constant, or is not on the CPU", label(node));
    return accepted;
}

NodeId UseSeparableResize::apply(Graph& graph) const {
    return replace_with_copy(graph, resize, graph.node(resize).operands, {{"separable", int64_t{1}}});
}

void choose_separable_resizes(Recorder<Graph>& recorder) {
    for (const NodeId id : recorder.ir().nodes())
        if (!recorder.check(UseSeparableResize{id}) && pays(recorder.ir(), recorder.ir().node(id)))
            recorder.apply(UseSeparableResize{id});
}

}  // namespace Mln
