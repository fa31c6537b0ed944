#include "graph/decoding.hpp"

#include <algorithm>

#include "graph/state.hpp"

namespace Mln {
namespace {

/// Counted as a tree, since that is what a reader evaluates for each element.
constexpr int most_decoding_nodes = 128;

bool is_decoding(const Graph& graph, const Node& node, int& budget) {
    const Category category = graph.category(node.id);
    const bool is_light =
        category == Category::Elementwise || category == Category::Movement || category == Category::Decoding;
    if (!is_light || node.is_constant() || node.results.size() != 1 || --budget < 0) return false;
    bool has_codes = false;
    return std::ranges::all_of(node.operands,
                               [&](Value operand) {
                                   const Node& source = graph.producer(operand);
                                   has_codes = has_codes || is_encoded_weight(source) || !source.is_constant();
                                   return source.is_constant() || is_updated_cache(graph, source) ||
                                          is_decoding(graph, source, budget);
                               }) &&
           has_codes;
}

}  // namespace

bool is_encoded_weight(const Node& node) {
    return node.opcode == Opcode::Weight && node.integer("encoded") != 0;
}

bool is_decoding(const Graph& graph, const Node& node) {
    int budget = most_decoding_nodes;
    return is_decoding(graph, node, budget);
}

}  // namespace Mln
