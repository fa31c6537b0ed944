#include "passes/reshapes.hpp"

#include <algorithm>

#include "passes/permutation.hpp"
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {
namespace {

/// An epilogue works on rows. If they are shorter than this, its vectors are fuller in a kernel of its own.
constexpr int64_t least_row = 16;

/// Takes the nodes in order, so a reshape that has passed one reader meets the next.
class Sinking {
public:
    explicit Sinking(Recorder<Graph>& recorder) : recorder_(recorder), graph_(recorder.ir()) {}

    void visit(const Node& node) {
        const auto pays = [&](Value operand) { return pays_to_sink(graph_.producer(operand), node); };
        if (const auto operand = std::ranges::find_if(node.operands, pays); operand != node.operands.end()) {
            const bool is_transpose = node.opcode == Opcode::Transpose;
            const SinkReshape::Made made = recorder_.apply(SinkReshape{operand->node, node.id});
            if (!is_transpose) products_.insert(made.reader);
            merge_with_operand(made.reader);
            merge_with_operand(made.reshape);
        } else if (graph_.category(node.id) == Category::Contraction || is_epilogue(node)) {
            products_.insert(node.id);
        } else {
            merge_with_operand(node.id);
        }
    }

private:
    bool is_epilogue(const Node& node) const {
        return graph_.category(node.id) == Category::Elementwise && std::ranges::any_of(node.operands, [&](Value each) {
                   return products_.contains(each.node) && only_reader(graph_, each.node) &&
                          graph_.type(each).shape == shape_of(node);
               });
    }

    bool pays_to_sink(const Node& reshape, const Node& reader) const {
        if (reshape.opcode != Opcode::Reshape || reshape.is_constant()) return false;
        const Node& source = graph_.producer(reshape.operands[0]);
        // With several readers, as in x * LOGISTIC(x), it has to pass them all.
        const auto lets_pass = [&](NodeId id) {
            return graph_.category(id) == graph_.category(reader.id) && !recorder_.check(SinkReshape{reshape.id, id});
        };
        if (!only_reader(graph_, source.id) || !std::ranges::all_of(graph_.readers(reshape.id), lets_pass))
            return false;
        if (reader.opcode == Opcode::Transpose)
            return source.opcode == Opcode::Transpose && only_reader(graph_, reshape.id);
        return products_.contains(source.id) && !is_epilogue(reader) && is_float(source.results[0].dtype) &&
               graph_.ranges().proves_at_most(least_row, padded(shape_of(source), 1).back());
    }

    /// Only what nothing else reads, or a view could become a copy.
    void merge_with_operand(NodeId id) {
        const std::vector<Value>& operands = graph_.node(id).operands;
        if (operands.empty()) return;
        if (only_reader(graph_, operands[0].node) && !recorder_.check(MergeTransposes{id}))
            id = recorder_.apply(MergeTransposes{id});
        if (!recorder_.check(TransposeToReshape{id})) id = recorder_.apply(TransposeToReshape{id});
        if (!recorder_.check(MergeReshapes{id})) id = recorder_.apply(MergeReshapes{id});
        recorder_.try_apply(RemoveIdentity{id});
    }

    Recorder<Graph>& recorder_;
    const Graph& graph_;
    std::set<NodeId> products_;  ///< Contractions, and the elementwise nodes that will be their epilogues.
};

}  // namespace

void sink_reshapes(Recorder<Graph>& recorder) {
    Sinking sinking(recorder);
    for (const NodeId id : recorder.ir().nodes()) sinking.visit(recorder.ir().node(id));
}

}  // namespace Mln
