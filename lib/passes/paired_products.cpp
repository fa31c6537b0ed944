#include "passes/paired_products.hpp"

#include "ops/paired_product.hpp"
#include "passes/rewrite.hpp"

namespace Mln {
namespace {

/// With fewer rows the weights arrive too slowly, and with fewer columns or terms scaling the rows costs too much.
constexpr int64_t least_rows = 32, least_columns = 128, least_depth = 128;
/// Each piece of a constant is made with the sizes of all columns, so the time to build grows with the square of this.
constexpr int64_t most_weights = 1 << 24;

/// Other readers would need the weights as they were, beside these.
bool has_own_weights(const Graph& graph, const Node& product) {
    for (const Node* node = &product;;) {
        node = &graph.producer(node->operands[node == &product ? 1 : 0]);
        if (!only_reader(graph, node->id)) return false;
        if (node->operands.empty()) return true;
    }
}

bool pays(const Graph& graph, const Node& product) {
    const Shape& weights = graph.type(product.operands[1]).shape;
    const int64_t columns = weights[0].evaluate({}), depth = weights[1].evaluate({});
    const int64_t padding = round_up(weights[1], paired_group).evaluate({}) - depth;
    return columns >= least_columns && depth >= least_depth && 8 * padding <= depth &&
           columns * depth <= most_weights &&
           graph.ranges().upper_bound(Mln::product(shape_of(product))) >= least_rows * columns &&
           has_own_weights(graph, product);
}

/// Entrypoints share their matrices, and a model with a cache mostly multiplies single rows.
bool suits_model(const Graph& graph) {
    for (const NodeId id : graph.nodes())
        if (graph.node(id).opcode == Opcode::UpdateRegion) return false;
    return graph.entrypoints().size() == 1;
}

}  // namespace

void choose_paired_products(Recorder<Graph>& recorder, const WeightReader& read) {
    const Graph& graph = recorder.ir();
    if (!suits_model(graph)) return;
    for (const NodeId id : graph.nodes())
        if (!recorder.check(UsePairedProducts{id}) && pays(graph, graph.node(id)) &&
            has_even_weights(graph, graph.node(id).operands[1], read))
            recorder.apply(UsePairedProducts{id});
}

}  // namespace Mln
