// Makes a node a stage in the kernel of the layer that reads it, where loop steps can compute it piece by piece.
//
//   kernel { x = RELU }  kernel { CONV_2D(x, w) }   =>   kernel { x = RELU, CONV_2D(x, w, staged = 1) }
#include <algorithm>

#include "ops/paired_product.hpp"
#include "ops/winograd.hpp"
#include "passes/chains.hpp"
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {

Refusal ChainWithReader::check(const Graph& graph) const {
    if (Refusal refusal = GroupWithReader{producer}.check(graph)) return refusal;
    const Node &node = graph.node(producer), &reader = graph.node(*only_reader(graph, producer));
    if (Refusal refusal = check_opcode(reader, {Opcode::Conv2D, Opcode::DepthwiseConv2D, Opcode::MaxPool2D,
                                                Opcode::AveragePool2D, Opcode::FullyConnected}))
        return refusal;
    if (is_winograd(reader) || is_paired(reader)) return refuse("{} uses Winograd's algorithm", label(reader));
    if (reader.annotations.policy.device != Device::Local) return refuse("{} is not on the CPU", label(reader));
    if (reader.operands[0].node != producer || std::ranges::count(reader.operands, Value{producer}) != 1)
        return refuse("{} is not just the input of {}", label(node), label(reader));
    return accepted;
}

// The other readers make a stage of any input that is not a view.
void ChainWithReader::apply(Graph& graph) const {
    const Node& reader = graph.node(*only_reader(graph, producer));
    if (reader.attributes.contains("staged"))
        replace_with_copy(graph, reader.id, reader.operands, {{"staged", int64_t{1}}});
    GroupWithReader{producer}.apply(graph);
}

}  // namespace Mln
