// A product that needs bytes of the other sign converts its input into a copy. Where all readers of some codes do so,
// this converts them once, in nodes that can join the kernel that makes them.
//
//   CONV_2D(CAST(ADD(CAST(x, i16) fused, 128) fused, u8) fused, w)   =>   CONV_2D(CAST(ADD(CAST(x, i16), 128), u8), w)
#include <algorithm>

#include "passes/integer_arithmetic.hpp"
#include "passes/integer_rewrite.hpp"

namespace Mln {
namespace {

struct Conversion {
    NodeId widening = 0, sum = 0, narrowing = 0;
};

DType other_sign(DType bytes) {
    return bytes == DType::Int8 ? DType::UInt8 : DType::Int8;
}

int64_t distance_from(DType bytes) {
    return bytes == DType::Int8 ? 128 : -128;
}

/// The three fused nodes from that reader on, if they give the codes the other sign.
std::optional<Conversion> conversion_at(const Graph& graph, const Node& codes, NodeId reader) {
    const auto is = [&](std::optional<NodeId> id, Opcode opcode, DType dtype) {
        if (!id) return false;
        const Node& node = graph.node(*id);
        return node.opcode == opcode && node.results[0].dtype == dtype && !check_same_policy(codes, node) &&
               node.annotations.placement == Placement::Fused;
    };
    const DType bytes = codes.results[0].dtype;
    if (!is(reader, Opcode::Cast, DType::Int16)) return std::nullopt;
    const std::optional<NodeId> sum = only_reader(graph, reader);
    if (!sum || !is(sum, Opcode::Add, DType::Int16) || as_offset(graph, {*sum}).offset != distance_from(bytes))
        return std::nullopt;
    const std::optional<NodeId> narrowing = only_reader(graph, *sum);
    if (!narrowing || !is(narrowing, Opcode::Cast, other_sign(bytes))) return std::nullopt;
    return Conversion{reader, *sum, *narrowing};
}

}  // namespace

Refusal MoveCodesOnce::check(const Graph& graph) const {
    const Node& node = graph.node(codes);
    if (Refusal refusal = check_opcode(node, {Opcode::Quantize, Opcode::MaxPool2D})) return refusal;
    if (Refusal refusal = check_rewritable(graph, node)) return refusal;
    const DType dtype = node.results[0].dtype;
    if (node.is_constant() || (dtype != DType::Int8 && dtype != DType::UInt8))
        return refuse("{} does not make bytes at run time", label(node));
    const auto converts = [&](NodeId reader) { return conversion_at(graph, node, reader).has_value(); };
    if (graph.readers(codes).empty() || !std::ranges::all_of(graph.readers(codes), converts))
        return refuse("not all readers of {} give it the other sign in their own kernels", label(node));
    return accepted;
}

NodeId MoveCodesOnce::apply(Graph& graph) const {
    const Node& node = graph.node(codes);
    const DType bytes = node.results[0].dtype;
    std::vector<Conversion> conversions;
    for (const NodeId reader : graph.readers(codes)) conversions.push_back(conversion_at(graph, node, reader).value());
    const NodeId first =
        std::ranges::min(graph.readers(codes), [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
    IntegerRewrite rewrite(graph, first);
    const Value moved = rewrite.cast(rewrite.steps_of({Value{codes}, -distance_from(bytes)}), other_sign(bytes));
    for (const auto& [widening, sum, narrowing] : conversions) {
        graph.replace_uses({narrowing}, moved);
        for (const NodeId id : {narrowing, sum, widening}) remove_node(graph, id);
    }
    return moved.node;
}

}  // namespace Mln
