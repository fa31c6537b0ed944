#include "passes/gpu_choices.hpp"

#include <utility>

#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {
namespace {

/// With less to do at once than one warp has threads, a GPU is a slow CPU.
constexpr int64_t least_width = 32;
/// So many plain steps take less time than a trip to the host and back.
constexpr int64_t few_steps = 64;
/// With fewer, a tile of queries is mostly empty, and the scores are few anyway.
constexpr int64_t least_queries = 8;

int64_t most(const Graph& graph, const Index& extent) {
    return graph.ranges().upper_bound(extent).value();
}

/// The rows that an operator with an `axis` works on apart from each other, and their length.
struct Rows {
    int64_t count, length;
};

Rows rows_of(const Graph& graph, const Node& node) {
    Shape shape = graph.type(node.operands[0]).shape;
    const int64_t axis = node.integer("axis");
    const Index length = std::exchange(shape.at(axis < 0 ? axis + std::ssize(shape) : axis), 1);
    return {most(graph, product(shape)), most(graph, length)};
}

/// Updates land one after another, and only the elements of one update at once.
bool scatters_narrowly(const Graph& graph, const Node& node, int64_t coordinates, const Index& places) {
    const Shape& target = shape_of(node);
    const Index width = product(Shape(target.begin() + coordinates, target.end()));
    return most(graph, width) < least_width && most(graph, places) > few_steps;
}

bool is_serial(const Graph& graph, const Node& node) {
    switch (node.opcode) {
        case Opcode::NonMaxSuppressionV4:
        case Opcode::NonMaxSuppressionV5:
        case Opcode::Unique:
        case Opcode::Where: return true;
        case Opcode::TopKV2: return rows_of(graph, node).count < least_width;
        case Opcode::CumSum:
        case Opcode::CumProd: {
            const Rows rows = rows_of(graph, node);
            return rows.count < least_width && rows.length > few_steps;
        }
        case Opcode::ScatterND: {
            const Shape& indices = graph.type(node.operands[0]).shape;
            return scatters_narrowly(graph, node, indices.back().evaluate({}),
                                     product(Shape(indices.begin(), indices.end() - 1)));
        }
        case Opcode::SegmentSum: return scatters_narrowly(graph, node, 1, graph.type(node.operands[1]).shape[0]);
        case Opcode::SparseToDense:
        case Opcode::Densify: return most(graph, product(graph.type(node.operands[0]).shape)) > few_steps;
        default: return false;
    }
}

}  // namespace

void fall_back_to_cpu(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    for (const NodeId id : graph.nodes())
        if (!recorder.check(KeepOnHost{id}) && is_serial(graph, graph.node(id))) recorder.apply(KeepOnHost{id});
}

bool suits_online_attention(const Graph& graph, const TensorType& result) {
    const int64_t head = result.shape.back().constant().value_or(0);
    return result.dtype != DType::Float64 && head >= 1 && head <= largest_online_head &&
           most(graph, result.shape.end()[-2]) >= least_queries;
}

void choose_online_attention(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    for (const NodeId id : graph.nodes()) {
        const Node& node = graph.node(id);
        if (node.opcode != Opcode::Attention || node.annotations.policy.device == Device::Local) continue;
        if (suits_online_attention(graph, node.results[0])) recorder.try_apply(UseOnlineAttention{id});
    }
}

}  // namespace Mln
