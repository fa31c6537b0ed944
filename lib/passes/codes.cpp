#include "passes/codes.hpp"

#include <algorithm>

#include "graph/decoding.hpp"
#include "graph/state.hpp"
#include "passes/rewrite.hpp"

namespace Mln {

/// A GPU has no use for it: its strategy tiles products of floats.
void choose_integer_products(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    for (const NodeId id : graph.nodes())
        if (const Node& node = graph.node(id);
            node.opcode == Opcode::FullyConnected && node.annotations.policy.device == Device::Local)
            recorder.try_apply(UseIntegerProducts{id});
}

void fuse_decoding(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    std::vector<NodeId> order = graph.nodes();
    const auto is_source = [&](NodeId id) {
        return is_encoded_weight(graph.node(id)) || is_updated_cache(graph, graph.node(id));
    };
    if (std::ranges::none_of(order, is_source)) return;
    for (const NodeId id : order) recorder.try_apply(SplitToSlices{id});
    order = graph.nodes();
    // Readers go first. A decoding that is still there after them is an output, and needs a kernel of its own.
    std::ranges::reverse(order);
    for (const NodeId id : order)
        if (graph.find(id)) recorder.try_apply(FuseDecoding{id});
}

}  // namespace Mln
