#include "passes/views.hpp"

#include <algorithm>
#include <ranges>

#include "graph/state.hpp"
#include "graph/views.hpp"
#include "passes/rewrite.hpp"

namespace Mln {
namespace {

/// Kernels run their vectors along rows. Short rows with gaps between them would cost more than the copy saves.
constexpr int64_t least_run = 16;
/// Parts with such rows may still be one in so many of a concatenation's elements.
constexpr int64_t small_share = 16;

bool keeps_vectors(const Graph& graph, const Shape& shape, const Layout& layout) {
    return is_dense(shape, layout) || graph.ranges().upper_bound(run_of(shape, layout)).value_or(0) >= least_run;
}

/// A fused transpose or slice decides the strides too.
Layout layout_in_source(const Graph& graph, Value value) {
    const Value source = graph.producer(value).operands[0];
    const Node& before = graph.producer(source);
    const bool goes_on = before.annotations.placement == Placement::Fused && looks_into_operand(before);
    return layout_of_result(
        graph, value, goes_on ? layout_in_source(graph, source) : Layout{dense_strides(graph.type(source).shape)});
}

bool results_keep_vectors(const Graph& graph, const Node& node) {
    for (Value value{node.id}; value.result < node.results.size(); ++value.result)
        if (!keeps_vectors(graph, graph.type(value).shape, layout_in_source(graph, value))) return false;
    return true;
}

bool operands_keep_vectors(const Graph& graph, const Node& node) {
    const Layout whole{dense_strides(shape_of(node))};
    const Layout part = layout_of_operand(node, Shape(whole.strides.size()), whole);
    Index scattered;
    for (const Value operand : std::span(node.operands).first(operands_held(node)))
        if (const Shape& shape = graph.type(operand).shape; !keeps_vectors(graph, shape, part))
            scattered = scattered + product(shape);
    return graph.ranges().proves_at_most(scattered * small_share, product(shape_of(node)));
}

/// A reshape is its operand's memory anyway. It needs the step only to pass on a place that it is given.
bool is_given_a_place(const Graph& graph, const Node& reshape) {
    return std::ranges::any_of(graph.readers(reshape.id), [&](NodeId id) {
        const Node& reader = graph.node(id);
        if (reader.opcode == Opcode::Output) return reader.integer("state") == 0;
        return reader.annotations.placement == Placement::View && !looks_into_operand(reader);
    });
}

bool pays(const Graph& graph, const Node& node) {
    if (node.opcode != Opcode::Reshape)
        return looks_into_operand(node) ? results_keep_vectors(graph, node) : operands_keep_vectors(graph, node);
    return graph.producer(node.operands[0]).annotations.placement != Placement::Fused && is_given_a_place(graph, node);
}

}  // namespace

void choose_views(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    if (device_of_state(graph) != Device::Local) return;
    const std::vector<NodeId> order = graph.nodes();
    for (const NodeId id : std::views::reverse(order))
        if (!recorder.check(UseView{id}) && pays(graph, graph.node(id))) recorder.apply(UseView{id});
}

}  // namespace Mln
