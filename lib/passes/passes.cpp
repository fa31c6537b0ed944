#include "passes/passes.hpp"

#include <algorithm>
#include <unordered_map>

#include "passes/attention.hpp"
#include "passes/batch_slices.hpp"
#include "passes/caches.hpp"
#include "passes/chains.hpp"
#include "passes/codes.hpp"
#include "passes/gpu_choices.hpp"
#include "passes/grouping.hpp"
#include "passes/integer_arithmetic.hpp"
#include "passes/layout.hpp"
#include "passes/linear_sum.hpp"
#include "passes/paired_products.hpp"
#include "passes/precision.hpp"
#include "passes/quantization.hpp"
#include "passes/recognition.hpp"
#include "passes/reshapes.hpp"
#include "passes/resizing.hpp"
#include "passes/rewrite.hpp"
#include "passes/slices.hpp"
#include "passes/transformations.hpp"
#include "passes/trimming.hpp"
#include "passes/views.hpp"
#include "passes/winograd.hpp"

namespace Mln {
namespace {

// A step removes only its target and nodes before it, so a walk forwards never meets a node that is gone.

std::vector<NodeId> readers_first(const Graph& graph) {
    std::vector<NodeId> order = graph.nodes();
    std::ranges::reverse(order);
    return order;
}

/// For each node that follows from constants alone, whether it is much larger than the stored data that it comes from.
std::unordered_map<NodeId, bool> find_swollen(const Graph& graph) {
    constexpr int64_t negligible = 1 << 18, most_growth = 16;
    std::unordered_map<NodeId, int64_t> largest_source;
    std::unordered_map<NodeId, bool> swollen;
    for (const NodeId id : graph.nodes()) {
        const Node& node = graph.node(id);
        const auto is_known = [&](Value operand) { return swollen.contains(operand.node); };
        if (!is_dataflow(graph, id) || !std::ranges::all_of(node.operands, is_known)) continue;
        const int64_t size = product(shape_of(node)).constant().value_or(0);
        int64_t& source = largest_source[id] = node.operands.empty() || node.opcode == Opcode::Densify ? size : 0;
        for (const Value operand : node.operands) source = std::max(source, largest_source.at(operand.node));
        swollen[id] = size > negligible && size / most_growth > source;
    }
    return swollen;
}

/// A large mask or fill is cheap to make and dear to store, so it is folded only on the way to something that is not.
void fold_constants(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    for (const NodeId id : graph.nodes())
        if (const Node& node = graph.node(id);
            node.opcode == Opcode::Slice && graph.producer(node.operands[0]).opcode == Opcode::Extents)
            recorder.try_apply(ConstantFolding{id});
    const std::unordered_map<NodeId, bool> swollen = find_swollen(graph);
    std::set<NodeId> wanted;
    const auto is_wanted = [&](NodeId reader) { return wanted.contains(reader); };
    for (const NodeId id : readers_first(graph))
        if (swollen.contains(id) && (!swollen.at(id) || std::ranges::any_of(graph.readers(id), is_wanted)))
            wanted.insert(id);
    for (const NodeId id : graph.nodes())
        if (wanted.contains(id)) recorder.try_apply(ConstantFolding{id});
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
    for (const NodeId id : readers_first(recorder.ir())) recorder.try_apply(DeadCode{id});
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
        GraphPass{.name = "recognition", .run = recognize_operators, .seldom = true},
        GraphPass{.name = "reshape-sinking", .run = sink_reshapes, .seldom = true},
        GraphPass{"batch-norm-folding", fold_batch_norms},
        GraphPass{.name = "filter-trimming", .run = trim_filters, .seldom = true},
        GraphPass{"constant-folding", fold_constants},
        GraphPass{"common-subexpressions", merge_common_subexpressions},
        GraphPass{"dead-code", remove_dead_code},
        GraphPass{.name = "quantization", .run = quantize_tables, .required = true, .seldom = true, .calibrated = true},
        GraphPass{.name = "integer-arithmetic",
                  .run = [](Recorder<Graph>& recorder) { choose_integer_arithmetic(recorder, {}); },
                  .seldom = true,
                  .run_for = choose_integer_arithmetic},
        GraphPass{.name = "batch-slices", .run = slice_batches, .seldom = true},
        GraphPass{.name = "winograd", .run = choose_winograd, .seldom = true},
        GraphPass{.name = "separable-resize", .run = choose_separable_resizes, .seldom = true},
        GraphPass{.name = "cpu-fallback", .run = fall_back_to_cpu, .seldom = true},
        GraphPass{.name = "online-attention", .run = choose_online_attention, .seldom = true},
        GraphPass{.name = "integer-products", .run = choose_integer_products, .seldom = true},
        GraphPass{.name = "slice-hoisting", .run = hoist_slices, .seldom = true},
        GraphPass{.name = "paired-products",
                  .run = [](Recorder<Graph>& recorder) { choose_paired_products(recorder, {}); },
                  .seldom = true},
        GraphPass{.name = "streamed-attention", .run = choose_streamed_attention, .seldom = true},
        GraphPass{.name = "caches", .run = place_caches, .required = true, .seldom = true},
        GraphPass{.name = "decoding", .run = fuse_decoding, .required = true, .seldom = true},
        GraphPass{.name = "blocked-attention", .run = choose_blocked_attention, .seldom = true},
        GraphPass{"grouping", group_kernels},
        GraphPass{.name = "chains", .run = chain_layers, .seldom = true},
        GraphPass{.name = "precision", .run = narrow_storage, .required = true, .seldom = true},
        GraphPass{.name = "views", .run = choose_views, .seldom = true},
    };
    return passes;
}

const Registry<Graph>& graph_transformations() {
    static const auto registry =
        Registry<Graph>::of<ConstantFolding, CommonSubexpression, DeadCode, RemoveIdentity, MergeTransposes,
                            MergeReshapes, TransposeToReshape, SinkTranspose, FoldScale, FoldShift, SliceBatch,
                            GroupWithReader, RecognizeAttention, RecognizeNorm, RecognizeGelu, SinkReshape, HoistSlice,
                            UsePairedProducts, UseBlockedAttention, FuseRearrangement, GroupWithReaders, KeepOnHost,
                            UseOnlineAttention, NarrowResult, NarrowProducts, NarrowWeights, UseIntegerProducts,
                            SplitToSlices, FuseDecoding, UseStreamedAttention, KeepBesideState, QuantizeOperand,
                            QuantizeProducts, QuantizeTable, UseWinograd, MultiplyCodes, NarrowFactors, SumInFloats,
                            ClampInRescale, UseView, UseSeparableResize, TrimFilter, CancelZeroPoint, RequireZeros,
                            StoreUnsigned, SplitZeroPoint, DeferZeroPoint, DepthwiseToDense, PoolCodes, ShortenRescale,
                            QuantizeBeforePool, FoldCodeScale, MoveCodesOnce, LinearizeSum, ChainWithReader>();
    return registry;
}

}  // namespace Mln
