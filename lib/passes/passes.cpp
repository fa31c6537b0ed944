#include "passes/passes.hpp"

#include <algorithm>
#include <unordered_map>

#include "passes/grouping.hpp"
#include "passes/layout.hpp"
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {
namespace {

// A step removes only its target and nodes before it, so a walk forwards never meets a node that is gone.

/// Whether storing the result would add much to the artifact that is cheap to make, as a large mask or fill is.
bool swells(const Graph& graph, const Node& node) {
    constexpr int64_t negligible = 1 << 18, most_growth = 16;
    if (node.results.size() != 1 || node.opcode == Opcode::Densify) return false;
    int64_t read = 0;
    for (const Value operand : node.operands) read += product(graph.type(operand).shape).constant().value_or(0);
    const int64_t written = product(shape_of(node)).constant().value_or(0);
    return written > negligible && written / most_growth > read;
}

void fold_constants(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    for (const NodeId id : graph.nodes())
        if (!swells(graph, graph.node(id))) recorder.try_apply(ConstantFolding{id});
}

void merge_common_subexpressions(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    for (RegionId region = 0; region < graph.region_count(); ++region) {
        // Nodes with one key may still differ in policy or result type.
        std::unordered_map<std::string, std::vector<NodeId>> kept;
        for (const NodeId id : graph.nodes(region)) {
            if (!is_dataflow(graph, id)) continue;
            std::vector<NodeId>& alike = kept[computation_key(graph.node(id))];
            const auto merges = [&](NodeId original) { return !recorder.try_apply(CommonSubexpression{original, id}); };
            if (std::ranges::none_of(alike, merges)) alike.push_back(id);
        }
    }
}

void remove_dead_code(Recorder<Graph>& recorder) {
    std::vector<NodeId> readers_first = recorder.ir().nodes();
    std::ranges::reverse(readers_first);
    for (const NodeId id : readers_first) recorder.try_apply(DeadCode{id});
}

void fold_batch_norms(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    for (const NodeId id : graph.nodes()) {
        const std::vector<Value> operands = graph.node(id).operands;
        for (const Value operand : operands) {
            if (!recorder.try_apply(FoldScale{operand.node, id})) break;
            if (!recorder.try_apply(FoldShift{operand.node, id})) break;
        }
    }
}

}  // namespace

std::span<const GraphPass> graph_passes() {
    static constexpr std::array passes{
        GraphPass{"dead-code", remove_dead_code},
        GraphPass{"constant-folding", fold_constants},
        GraphPass{"common-subexpressions", merge_common_subexpressions},
        GraphPass{"layout-propagation", propagate_layout},
        GraphPass{"batch-norm-folding", fold_batch_norms},
        GraphPass{"constant-folding", fold_constants},
        GraphPass{"common-subexpressions", merge_common_subexpressions},
        GraphPass{"dead-code", remove_dead_code},
        GraphPass{"grouping", group_kernels},
    };
    return passes;
}

const Registry<Graph>& graph_transformations() {
    static const auto registry =
        Registry<Graph>::of<ConstantFolding, CommonSubexpression, DeadCode, RemoveIdentity, MergeTransposes,
                            MergeReshapes, TransposeToReshape, SinkTranspose, FoldScale, FoldShift, GroupWithReader>();
    return registry;
}

}  // namespace Mln
