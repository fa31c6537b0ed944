#include "passes/chains.hpp"

#include <algorithm>
#include <limits>

#include "graph/decoding.hpp"
#include "loop/band_cost.hpp"
#include "ops/paired_product.hpp"
#include "ops/winograd.hpp"
#include "passes/rewrite.hpp"

namespace Mln {
namespace {

constexpr BandCpu usual_cpu;
/// Each halo makes the bounds of the layers before it longer.
constexpr size_t most_layers = 5;

/// A kernel that is one convolution, pool or matrix product with its epilogue.
struct Layer {
    NodeId core, root;
    BandedLayer shape;
    int64_t images;
};

bool is_pool(const Node& node) {
    return node.opcode == Opcode::MaxPool2D || node.opcode == Opcode::AveragePool2D;
}

bool is_plain_float(const Node& node) {
    const NodePolicy& policy = node.annotations.policy;
    return node.results.size() == 1 && node.results[0].dtype == DType::Float32 && policy.device == Device::Local &&
           policy.dtype.value_or(DType::Float32) == DType::Float32;
}

/// Whether its kernel is a nest of maps around a sum, with weights that a band's tiles can share.
bool can_be_banded(const Graph& graph, const Node& node) {
    const bool has_weights = node.opcode == Opcode::Conv2D || node.opcode == Opcode::DepthwiseConv2D ||
                             node.opcode == Opcode::FullyConnected;
    if ((!has_weights && !is_pool(node)) || node.is_constant() || !is_plain_float(node) || is_winograd(node) ||
        is_paired(node))
        return false;
    const Shape& shape = shape_of(node);
    if (shape.size() < 2 || shape.size() != graph.type(node.operands[0]).shape.size()) return false;
    if (shape[band_axis(shape.size())] == 1 || shape.back() == 1) return false;
    if (is_pool(node)) return true;
    const Node& weights = graph.producer(node.operands[1]);
    return weights.is_constant() && is_plain_float(weights) && !is_encoded_weight(weights);
}

std::optional<NodeId> end_of_epilogue(const Graph& graph, const Node& core) {
    const Node* node = &core;
    while (node->annotations.placement == Placement::Fused) {
        node = &graph.node(*graph.readers(node->id).begin());
        if (graph.category(node->id) != Category::Elementwise || !is_plain_float(*node) ||
            shape_of(*node) != shape_of(core))
            return std::nullopt;
    }
    return node->id;
}

std::optional<Layer> layer_at(const Graph& graph, const Node& core) {
    const std::optional<NodeId> root = can_be_banded(graph, core) ? end_of_epilogue(graph, core) : std::nullopt;
    if (!root) return std::nullopt;
    const auto typical = [&](const Index& extent) { return typical_value(extent, graph.dimensions()); };
    const Shape& shape = shape_of(core);
    const size_t axis = band_axis(shape.size());
    BandedLayer layer{.rows = typical(shape[axis]),
                      .row_length = shape.size() == 4 ? typical(shape[2]) : 1,
                      .position_bytes = typical(bytes_of(DType::Float32, std::span(shape).last(1)))};
    const Shape window = is_pool(core) ? core.extents("window") : graph.type(core.operands[1]).shape;
    layer.terms = typical(product(window));
    if (!is_pool(core)) {
        layer.weight_bytes = typical(bytes_of(DType::Float32, window));
        layer.terms /= typical(shape.back());
    }
    if (core.opcode != Opcode::FullyConnected) {
        layer.stride = core.integers("strides")[0];
        layer.reach = (typical(window[is_pool(core) ? 0 : 1]) - 1) * core.integers("dilations")[0] + 1;
    }
    const std::optional<int64_t> images = graph.ranges().lower_bound(product(std::span(shape).first(axis)));
    return Layer{core.id, *root, layer, std::max<int64_t>(images.value_or(1), 1)};
}

/// In each line, a layer is all that reads the one before it.
std::vector<std::vector<Layer>> lines_of_layers(const Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    std::vector<std::vector<Layer>> lines;
    for (const NodeId id : graph.nodes()) {
        const std::optional<Layer> layer = layer_at(graph, graph.node(id));
        if (!layer) continue;
        const NodeId input = graph.node(id).operands[0].node;
        const auto line = std::ranges::find(lines, input, [](const auto& each) { return each.back().root; });
        if (line != lines.end() && !recorder.check(ChainWithReader{input}))
            line->push_back(*layer);
        else
            lines.push_back({*layer});
    }
    return lines;
}

double cycles_of_chain(std::span<const Layer> chain) {
    const int64_t images = chain.back().images;
    const double stored = cycles_through_memory(chain.back().shape, images, usual_cpu);
    if (chain.size() == 1) return stored;
    std::vector<BandedLayer> shapes;
    int64_t weight_bytes = 0;
    for (const Layer& layer : chain) weight_bytes += shapes.emplace_back(layer.shape).weight_bytes;
    // Every band reads all the weights.
    if (weight_bytes > usual_cpu.l2_bytes / 2) return std::numeric_limits<double>::infinity();
    return stored + best_bands(shapes, images, usual_cpu).cycles;
}

/// The layers of a line that join the one after them.
std::vector<NodeId> cheapest_links(std::span<const Layer> line) {
    // For each count of layers from the front: their least cost, and where the last chain then starts.
    std::vector<std::pair<double, size_t>> best(line.size() + 1, {std::numeric_limits<double>::infinity(), 0});
    best[0].first = 0;
    for (size_t end = 1; end <= line.size(); ++end)
        for (size_t start = end - std::min(end, most_layers); start < end; ++start)
            best[end] =
                std::min(best[end], {best[start].first + cycles_of_chain(line.subspan(start, end - start)), start});
    std::vector<NodeId> links;
    for (size_t end = line.size(); end > 0; end = best[end].second)
        for (size_t i = end - 1; i-- > best[end].second;) links.push_back(line[i].root);
    return links;
}

}  // namespace

// A step replaces the reader, so the later links of a line go first.
void chain_layers(Recorder<Graph>& recorder) {
    for (const std::vector<Layer>& line : lines_of_layers(recorder))
        for (const NodeId producer : cheapest_links(line)) recorder.try_apply(ChainWithReader{producer});
}

}  // namespace Mln
