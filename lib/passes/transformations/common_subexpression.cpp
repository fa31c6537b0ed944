// Computes once what two nodes compute.
//
//   a = EXP(x);  b = EXP(x);  ADD(a, b)   =>   a = EXP(x);  ADD(a, a)
#include <algorithm>
#include <bit>

#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"
#include "support/lexer.hpp"
#include "support/overloaded.hpp"

namespace Mln {
namespace {

/// With ==, -0.0 would equal 0.0 and a NaN would differ from itself.
std::string bit_pattern(double real) {
    return fmt::format("{:x}", std::bit_cast<uint64_t>(real));
}

std::string key_of_attribute(const Attribute& attribute) {
    return std::visit(Overloaded{
                          [](int64_t integer) { return std::to_string(integer); },
                          [](double real) { return bit_pattern(real); },
                          [](const std::string& text) { return quote(text); },
                          [](const Shape& list) { return text_of(list); },
                          [](const std::vector<double>& reals) { return join_as(reals, bit_pattern); },
                      },
                      attribute);
}

bool precedes(const Graph& graph, NodeId first, NodeId second) {
    if (graph.region_of(first) != graph.region_of(second)) return false;
    const std::vector<NodeId> order = graph.nodes(graph.region_of(first));
    return std::ranges::find(order, first) < std::ranges::find(order, second);
}

}  // namespace

std::string CommonSubexpression::key_of(const Node& node) {
    std::string key = fmt::format("{} {} ({})", name_of(node.opcode), node.version,
                                  join_as(node.operands, [](Value operand) { return text_of(operand); }));
    for (const auto& [attribute, value] : node.attributes) key += "; " + key_of_attribute(value);
    return key;
}

Refusal CommonSubexpression::check(const Graph& graph) const {
    const Node& kept = graph.node(original);
    const Node& dropped = graph.node(duplicate);
    if (!is_dataflow(graph, original)) return refuse("{} is never merged with another node", label(kept));
    if (key_of(kept) != key_of(dropped) || kept.results != dropped.results)
        return refuse("{} and {} compute different values", label(kept), label(dropped));
    if (Refusal refusal = check_same_policy(kept, dropped)) return refusal;
    if (Refusal refusal = check_ungrouped(graph, kept)) return refusal;
    if (dropped.is_constant() && !kept.is_constant())
        return refuse("{} is folded, and {} is not", label(dropped), label(kept));
    if (!precedes(graph, original, duplicate))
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
