#include "passes/precision.hpp"

#include <algorithm>

#include "passes/narrowing.hpp"
#include "passes/rewrite.hpp"
#include "passes/sensitivity.hpp"
#include "passes/transformations.hpp"

namespace Mln {
namespace {

bool is_recurrent(const Node& node) {
    constexpr std::array opcodes{Opcode::BidirectionalSequenceLstm, Opcode::Gru, Opcode::Svdf,
                                 Opcode::UnidirectionalSequenceLstm, Opcode::UnidirectionalSequenceRnn};
    return std::ranges::count(opcodes, node.opcode) > 0;
}

enum class Operands { AsTheyAre, NarrowWeights, NarrowProducts };

/// The constants of elementwise work, such as biases, anchors and masks, stay f32.
Operands choose_operands(const Graph& graph, const Node& node, const Sensitivity& sensitivity) {
    const size_t factors = count_factors(graph, node);
    const auto ranges_widely = [&](Value operand) { return sensitivity.wide_ranging.contains(operand.node); };
    if (factors > 0)
        return std::ranges::any_of(std::span(node.operands).first(factors), ranges_widely) ? Operands::AsTheyAre
                                                                                           : Operands::NarrowProducts;
    // Without constant folding, such constants come through a reshape.
    const bool looks_up =
        only_moves_elements(graph, node) && !sensitivity.stays_f32(node.id) && node.opcode != Opcode::Reshape;
    return looks_up || is_recurrent(node) ? Operands::NarrowWeights : Operands::AsTheyAre;
}

}  // namespace

void narrow_storage(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    const std::vector<NodeId> order = graph.nodes();
    const auto is_narrow = [&](NodeId id) { return narrow_dtype(graph.node(id).annotations.policy).has_value(); };
    if (std::ranges::none_of(order, is_narrow)) return;

    // The steps replace nodes, so all is decided before the first.
    const Sensitivity sensitivity = find_sensitive_values(graph);
    std::map<NodeId, Operands> choices;
    for (const NodeId id : order) choices[id] = choose_operands(graph, graph.node(id), sensitivity);

    // A node that is gone only moved elements, and the steps on it are refused: its successor moves 16-bit ones.
    for (const NodeId id : order) {
        NodeId now = id;
        if (choices.at(id) == Operands::NarrowProducts && !recorder.check(NarrowProducts{id}))
            now = recorder.apply(NarrowProducts{id});
        else if (choices.at(id) != Operands::AsTheyAre)
            recorder.try_apply(NarrowWeights{id});
        if (!sensitivity.stays_f32(id) && !sensitivity.fixed.contains(id)) recorder.try_apply(NarrowResult{now});
    }
}

}  // namespace Mln
