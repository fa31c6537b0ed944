#include "passes/attention.hpp"

#include "passes/rewrite.hpp"

namespace Mln {
namespace {

/// With fewer, the keys are not worth packing, or most of a register tile is empty.
constexpr int64_t least_queries = 4, least_keys = 8;

/// A mask is read along its rows, over and over, so one that is transposed is better copied.
bool is_read_across(const Graph& graph, Value mask) {
    const Node* node = &graph.producer(mask);
    for (; node->opcode != Opcode::Transpose; node = &graph.producer(node->operands[0]))
        if (graph.category(node->id) != Category::Movement) return false;
    return true;
}

}  // namespace

void choose_blocked_attention(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    const auto rows_of = [&](Value operand) { return graph.ranges().upper_bound(graph.type(operand).shape.end()[-2]); };
    for (const NodeId id : graph.nodes()) {
        if (recorder.check(UseBlockedAttention{id})) continue;
        const std::vector<Value> operands = graph.node(id).operands;
        if (rows_of(operands[0]) < least_queries || rows_of(operands[1]) < least_keys) continue;
        const NodeId blocked = recorder.apply(UseBlockedAttention{id});
        for (int64_t position = 0; position < std::ssize(operands); ++position)
            if (position < 3 || !is_read_across(graph, operands[position]))
                recorder.try_apply(FuseRearrangement{blocked, position});
    }
}

}  // namespace Mln
