#include "sdk/codec_agreement.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "graph/lower.hpp"
#include "loop/arithmetic.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

/// Of the row's largest value: far above what another order of f32 arithmetic changes, and below any code's step.
constexpr double tolerance = 1e-5;

std::vector<Scalar> elements_in(std::string_view bytes, DType dtype) {
    const size_t width = bits_of(dtype) / 8;
    std::vector<Scalar> elements(bytes.size() / width);
    for (size_t i = 0; i < elements.size(); ++i) {
        uint64_t bits = 0;
        std::memcpy(&bits, &bytes[i * width], width);
        elements[i] = from_bits(bits, dtype);
    }
    return elements;
}

/// Makes a literal of one node after another.
std::vector<Scalar> evaluate_decode(Graph graph, const EncodedRows& components) {
    auto component = components.begin();
    for (const NodeId id : graph.nodes()) {
        const Node& node = graph.node(id);
        if (node.opcode == Opcode::Const) continue;
        if (node.opcode == Opcode::Output) return elements_of(graph.producer(node.operands[0]));
        const TensorType& type = node.results[0];
        const std::vector<Scalar> elements =
            node.opcode == Opcode::Input ? elements_in(*component++, type.dtype) : evaluate_node(graph, id);
        graph.replace_uses({id}, {graph.insert_before(id, {Opcode::Const, {}, literal_attributes(type, elements)})});
    }
    bug("a decode has no output");
}

}  // namespace

void check_decodes_agree(Sdk::Codec& codec, CodecQuery query, std::span<const float> row) {
    query.shape = {1, std::ssize(row)};
    const CodecLayout layout = lay_out(codec, query);
    if (!layout.decode) return;  // It wants more rows than one.
    EncodedRows encoded = encode_rows(codec, layout.components, row, row.size());
    std::vector<float> on_host(row.size());
    bool has_host_decode = false;
    for_each_row(layout.components, encoded,
                 [&](const Sdk::Codec::Row& stored, size_t) { has_host_decode = codec.decode_row(stored, on_host); });
    if (!has_host_decode) return;

    const std::vector<Scalar> in_graph = evaluate_decode(*layout.decode, encoded);
    const double peak = std::abs(std::ranges::max(row, {}, [](float value) { return std::abs(value); }));
    for (size_t i = 0; i < row.size(); ++i)
        if (const double value = std::get<double>(in_graph[i]); std::abs(value - on_host[i]) > tolerance * peak)
            fail("for element {} of a row, which was {:g}, its decode gives {:g} but its decode_row {:g}", i, row[i],
                 value, on_host[i]);
}

}  // namespace Mln
