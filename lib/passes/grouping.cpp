#include "passes/grouping.hpp"

#include <algorithm>
#include <unordered_map>

#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {
namespace {

/// Bounds the depth of a kernel's expressions, and the number of its arguments.
constexpr int most_nodes_in_kernel = 32;

/// A node with all that is fused into it.
struct Chain {
    bool heavy = false;  ///< It holds a contraction, a reduction or sequential work.
    int size = 1;
};

bool broadcasts(const Graph& graph, const Node& reader, const Node& producer) {
    return !graph.ranges().proves_equal(product(shape_of(reader)), product(shape_of(producer)));
}

bool is_one_of(const Node& node, std::initializer_list<Opcode> opcodes) {
    return std::ranges::count(opcodes, node.opcode) > 0;
}

bool is_view(const Node& node) {
    return is_one_of(node, {Opcode::Transpose, Opcode::Slice, Opcode::StridedSlice});
}

bool keeps_last_axis(const Node& transpose) {
    const Permutation permutation = permutation_of(transpose);
    return !permutation.empty() && permutation.back() + 1 == permutation.size();
}

/// The reader becomes an epilogue, which works on each result while it is still in a register.
bool heavy_chain_joins(const Graph& graph, const Node& producer, const Node& reader) {
    if (graph.category(reader.id) == Category::Elementwise) return !broadcasts(graph, reader, producer);
    const bool has_heads = producer.opcode == Opcode::Attention || producer.opcode == Opcode::BatchMatMul;
    return has_heads && reader.opcode == Opcode::Transpose && keeps_last_axis(reader);
}

/// Arithmetic joins only a reader that needs each element once. Mere subscripts are cheap enough to repeat.
bool light_chain_joins(const Graph& graph, const Node& producer, const Node& reader) {
    if (is_view(producer)) return true;
    const bool moves = graph.category(producer.id) == Category::Movement;
    if (graph.category(reader.id) == Category::Elementwise) return moves || !broadcasts(graph, reader, producer);
    return !moves &&
           is_one_of(reader, {Opcode::Mean, Opcode::Sum, Opcode::ReduceMax, Opcode::ReduceMin, Opcode::ReduceAny});
}

bool could_join(const Recorder<Graph>& recorder, const Node& producer, const Node& reader) {
    // On its own a reshape is a view. In a kernel it would cost divisions in every subscript.
    if (producer.opcode == Opcode::Reshape || reader.opcode == Opcode::Reshape) return false;
    // A step that fused the reader chose what is stored before it, such as codes.
    if (reader.annotations.placement == Placement::Fused) return false;
    // What is read twice, even by one node, would be computed twice.
    return recorder.ir().readers(producer.id).size() == 1 && !recorder.check(GroupWithReader{producer.id});
}

}  // namespace

void group_kernels(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    std::unordered_map<NodeId, Chain> chains;
    for (const NodeId id : graph.nodes()) {
        const Node& reader = graph.node(id);
        const Category category = graph.category(id);
        Chain chain{category == Category::Contraction || category == Category::Reduction ||
                    category == Category::Sequential};
        const auto take = [&](const Chain& joining) {
            chain = {chain.heavy || joining.heavy, chain.size + joining.size};
        };

        for (const Value operand : reader.operands)
            if (graph.producer(operand).annotations.placement == Placement::Fused) take(chains.at(operand.node));
        const auto can_join = [&](Value operand) {
            const Node& producer = graph.producer(operand);
            const Chain& joining = chains.at(producer.id);
            if (!could_join(recorder, producer, reader) || chain.size + joining.size > most_nodes_in_kernel)
                return false;
            return joining.heavy ? !chain.heavy && heavy_chain_joins(graph, producer, reader)
                                 : light_chain_joins(graph, producer, reader);
        };
        const auto heavy = std::ranges::find_if(
            reader.operands, [&](Value operand) { return chains.at(operand.node).heavy && can_join(operand); });
        for (auto operand = reader.operands.begin(); operand != reader.operands.end(); ++operand) {
            // Operands are computed in order, and a value that is named before a reduction keeps it from being tiled.
            const bool in_the_way =
                heavy != reader.operands.end() && operand < heavy && !is_view(graph.producer(*operand));
            if (in_the_way || !can_join(*operand)) continue;
            recorder.apply(GroupWithReader{operand->node});
            take(chains.at(operand->node));
        }
        chains[id] = chain;
    }
}

}  // namespace Mln
