#include "passes/grouping.hpp"

#include <algorithm>
#include <unordered_map>

#include "graph/lower_kernel.hpp"
#include "graph/meeting.hpp"
#include "loop/walk.hpp"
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

/// Whether an element of the node, with all that is fused into it, takes more than one expression.
bool names_values(const Graph& graph, NodeId id) {
    int statements = 0;
    walk(lower_kernel(graph, id).kernel.body, [&](const Statement& each) { statements += each.as<Loop>() ? 0 : 1; });
    return statements > 1;
}

/// Grows the chain of each node in turn.
class Grouping {
public:
    explicit Grouping(Recorder<Graph>& recorder) : recorder_(recorder), graph_(recorder.ir()) {}

    void grow(const Node& reader) {
        const Category category = graph_.category(reader.id);
        chains_[reader.id].heavy =
            category == Category::Contraction || category == Category::Reduction || category == Category::Sequential;
        for (const Value operand : reader.operands)
            if (graph_.producer(operand).annotations.placement == Placement::Fused) count(operand.node, reader);
        take_operands(reader);
        if (category != Category::Elementwise || reader.annotations.policy.device != Device::Local) return;
        while (const std::optional<NodeId> fork = find_fork(reader)) {
            recorder_.apply(GroupWithReaders{*fork});
            count(*fork, reader);
        }
    }

private:
    void count(NodeId joined, const Node& reader) {
        Chain& chain = chains_.at(reader.id);
        chain = {chain.heavy || chains_.at(joined).heavy, chain.size + chains_.at(joined).size};
    }

    bool pays(const Node& producer, const Node& reader) const {
        const Chain &joining = chains_.at(producer.id), &chain = chains_.at(reader.id);
        if (chain.size + joining.size > most_nodes_in_kernel) return false;
        return joining.heavy ? !chain.heavy && heavy_chain_joins(graph_, producer, reader)
                             : light_chain_joins(graph_, producer, reader);
    }

    void take_operands(const Node& reader) {
        const auto can_join = [&](Value operand) {
            return could_join(recorder_, graph_.producer(operand), reader) && pays(graph_.producer(operand), reader);
        };
        const auto heavy = std::ranges::find_if(
            reader.operands, [&](Value operand) { return chains_.at(operand.node).heavy && can_join(operand); });
        for (auto operand = reader.operands.begin(); operand != reader.operands.end(); ++operand) {
            if (!can_join(*operand)) continue;
            // Operands are computed in order, and a value that is named before a reduction keeps it from being tiled.
            if (heavy != reader.operands.end() && operand < heavy && !is_view(graph_.producer(*operand)) &&
                (reader.annotations.policy.device != Device::Local || names_values(graph_, operand->node)))
                continue;
            recorder_.apply(GroupWithReader{operand->node});
            count(operand->node, reader);
        }
    }

    /// A node whose readers meet at `meeting`, and that is worth computing there.
    std::optional<NodeId> find_fork(const Node& meeting) const {
        if (meeting.annotations.placement == Placement::Fused) return std::nullopt;
        std::set<NodeId> seen;
        for (std::vector<Value> pending = meeting.operands; !pending.empty();) {
            const Node& node = graph_.producer(pending.back());
            pending.pop_back();
            if (!seen.insert(node.id).second) continue;
            if (node.annotations.placement == Placement::Fused)
                pending.insert(pending.end(), node.operands.begin(), node.operands.end());
            else if (node.opcode != Opcode::Reshape && !recorder_.check(GroupWithReaders{node.id}) &&
                     meeting_point(graph_, node.id) == meeting.id && pays(node, meeting) &&
                     (chains_.at(node.id).heavy || !chains_.at(meeting.id).heavy))
                return node.id;
        }
        return std::nullopt;
    }

    Recorder<Graph>& recorder_;
    const Graph& graph_;
    std::unordered_map<NodeId, Chain> chains_;
};

}  // namespace

void group_kernels(Recorder<Graph>& recorder) {
    Grouping grouping(recorder);
    for (const NodeId id : recorder.ir().nodes()) grouping.grow(recorder.ir().node(id));
}

}  // namespace Mln
