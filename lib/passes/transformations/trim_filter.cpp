// On an image that is smaller than the window, the outer taps see only padding. Without them there are fewer weights to
// read.
//
//   CONV_2D(x: [1, 1, 1, c], w: [o, 3, 3, c], padding = [1, 1, 1, 1])   =>   CONV_2D(x, SLICE(w): [o, 1, 1, c])
#include <algorithm>

#include "graph/decoding.hpp"
#include "ops/winograd.hpp"
#include "passes/rewrite.hpp"
#include "passes/trimming.hpp"

namespace Mln {
namespace {

/// How many taps can go on each side, in the order of `padding`: top, left, bottom, right.
std::array<int64_t, 4> idle_taps(const Graph& graph, const Node& node) {
    std::array<int64_t, 4> idle{};
    for (size_t axis = 0; axis < 2; ++axis) {
        const std::optional<int64_t> image = graph.type(node.operands[0]).shape[axis + 1].constant(),
                                     places = shape_of(node)[axis + 1].constant(),
                                     before = node.extents("padding")[axis].constant(),
                                     after = node.extents("padding")[axis + 2].constant();
        if (!image || !places || !before || !after || *image < 1 || *places < 1) continue;
        const int64_t taps = graph.type(node.operands[1]).shape[axis + 1].evaluate({});
        const int64_t stride = node.integers("strides")[axis], dilation = node.integers("dilations")[axis];
        // The last window is the one whose first taps come nearest to the image, and the first window likewise.
        const int64_t gap = std::max<int64_t>(*before - (*places - 1) * stride, 0);
        idle[axis] = std::min({(gap + dilation - 1) / dilation, *before / dilation, taps - 1});
        const int64_t reaching = std::max((*before + *image - 1) / dilation + 1, idle[axis] + 1);
        idle[axis + 2] = std::min(std::max<int64_t>(taps - reaching, 0), *after / dilation);
    }
    return idle;
}

}  // namespace

Refusal TrimFilter::check(const Graph& graph) const {
    const Node& node = graph.node(convolution);
    if (Refusal refusal = check_opcode(node, {Opcode::Conv2D, Opcode::DepthwiseConv2D})) return refusal;
    if (node.is_constant() || is_winograd(node))
        return refuse("{} is a constant, or uses Winograd's algorithm", label(node));
    if (node.annotations.policy.exact)
        return refuse("{} is exact, and an infinite weight on the padding would no longer give NaN", label(node));
    const Node& filter = graph.producer(node.operands[1]);
    if (!filter.is_constant() || is_encoded_weight(filter) || !product(shape_of(filter)).constant() ||
        filter.results[0].dtype != DType::Float32)
        return refuse("the filter of {} is not a plain f32 constant", label(node));
    if (Refusal refusal = check_mergeable(graph, filter, node)) return refusal;
    if (idle_taps(graph, node) == std::array<int64_t, 4>{})
        return refuse("every tap of {} may meet the image", label(node));
    return accepted;
}

NodeId TrimFilter::apply(Graph& graph) const {
    const Node& node = graph.node(convolution);
    const std::array<int64_t, 4> idle = idle_taps(graph, node);
    Shape size = graph.type(node.operands[1]).shape, padding = node.extents("padding");
    for (size_t side = 0; side < idle.size(); ++side) {
        size[side % 2 + 1] = size[side % 2 + 1] - idle[side];
        padding[side] = padding[side] - idle[side] * node.integers("dilations")[side % 2];
    }
    Rewrite rewrite(graph, convolution);
    std::vector<Value> operands = node.operands;
    operands[1] = rewrite.add(Opcode::Slice, {operands[1]}, {{"begin", Shape{0, idle[0], idle[1], 0}}, {"size", size}});
    return rewrite.finish(rewrite.add_like(node, operands, {{"padding", padding}}));
}

void trim_filters(Recorder<Graph>& recorder) {
    for (const NodeId id : recorder.ir().nodes()) recorder.try_apply(TrimFilter{id});
}

}  // namespace Mln
