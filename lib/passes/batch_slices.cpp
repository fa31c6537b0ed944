#include "passes/batch_slices.hpp"

#include <algorithm>

#include "passes/rewrite.hpp"

namespace Mln {
namespace {

/// A node whose operands and result take more than this finds them in memory. It is a core's share of an L3 cache.
constexpr int64_t most_cached_bytes = 8 << 20;
/// A slice is no larger than keeps the largest node within this.
constexpr int64_t slice_bytes = 2 << 20;
/// Each slice is a copy of the nodes, which takes time to build.
constexpr int64_t most_slices = 32;

int64_t bytes_of(const Graph& graph, Value value) {
    return bytes_of(graph.type(value).dtype, graph.type(value).shape).constant().value_or(0);
}

struct Traffic {
    int64_t activations = 0, weights = 0;
};

Traffic traffic_of(const Graph& graph, const Node& node) {
    Traffic traffic{.activations = bytes_of(graph, {node.id})};
    for (const Value operand : node.operands)
        (graph.producer(operand).is_constant() ? traffic.weights : traffic.activations) += bytes_of(graph, operand);
    return traffic;
}

/// Each slice reads the weights again, and that must cost less than it saves.
bool repays(const Graph& graph, NodeId id, int64_t slices) {
    constexpr int64_t trips_saved = 4;
    const Traffic traffic = traffic_of(graph, graph.node(id));
    return traffic.weights * slices <= trips_saved * traffic.activations;
}

/// The first extent of the first input, if it is fixed.
int64_t batch_of(const Graph& graph, RegionId region) {
    const std::vector<NodeId> inputs = graph.nodes(region, Opcode::Input);
    if (inputs.empty() || shape_of(graph.node(inputs.front())).size() < 2) return 1;
    return shape_of(graph.node(inputs.front())).front().constant().value_or(1);
}

/// The fewest that are small enough, or else the most.
int64_t count_slices(int64_t batch, int64_t largest_bytes) {
    int64_t slices = 1;
    for (int64_t more = 2; more <= most_slices && largest_bytes > slices * slice_bytes; ++more)
        if (batch % more == 0) slices = more;
    return slices;
}

/// Goes on while results do not grow, so that epilogues stay with their layers and little is left to join.
NodeId end_of_chain(const Graph& graph, NodeId id, int64_t slices) {
    for (std::optional<NodeId> next; (next = only_reader(graph, id)); id = *next)
        if (!slicing_of(graph, graph.node(*next), slices) || bytes_of(graph, {*next}) > bytes_of(graph, {id}) ||
            !repays(graph, *next, slices))
            break;
    return id;
}

void slice_batch(Recorder<Graph>& recorder, RegionId region) {
    const Graph& graph = recorder.ir();
    const int64_t batch = batch_of(graph, region);
    if (batch < 2) return;
    // Elementwise nodes become epilogues, so only the others tell what passes between kernels.
    std::vector<NodeId> large;
    int64_t largest_bytes = 0;
    for (const NodeId id : graph.nodes(region)) {
        const Node& node = graph.node(id);
        if (node.annotations.policy.device != Device::Local) return;
        const Category category = graph.category(id);
        if (node.is_constant() || (category != Category::Contraction && category != Category::Reduction)) continue;
        const int64_t bytes = traffic_of(graph, node).activations;
        if (bytes > most_cached_bytes) large.push_back(id);
        largest_bytes = std::max(largest_bytes, bytes);
    }
    const int64_t slices = count_slices(batch, largest_bytes);
    large.erase(std::ranges::find_if_not(large, [&](NodeId id) { return repays(graph, id, slices); }), large.end());
    // The first is sliced only with a later one, as nothing is gained for a node by itself.
    for (; slices > 1 && large.size() > 1; large.pop_back())
        if (graph.find(large.back())) recorder.try_apply(SliceBatch{end_of_chain(graph, large.back(), slices), slices});
}

}  // namespace

void slice_batches(Recorder<Graph>& recorder) {
    for (const Entrypoint& entrypoint : recorder.ir().entrypoints()) slice_batch(recorder, entrypoint.region);
}

}  // namespace Mln
