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

Refusal check_no_broadcast(const Graph& graph, const Node& producer, const Node& reader) {
    if (!broadcasts(graph, reader, producer)) return accepted;
    return "the reader broadcasts it, so each element would be computed many times";
}

/// The reader becomes an epilogue, which works on each result while it is still in a register.
Refusal check_heavy_chain(const Graph& graph, const Node& producer, const Node& reader) {
    if (graph.category(reader.id) == Category::Elementwise) return check_no_broadcast(graph, producer, reader);
    const bool has_heads = producer.opcode == Opcode::Attention || producer.opcode == Opcode::BatchMatMul;
    if (has_heads && reader.opcode == Opcode::Transpose && keeps_last_axis(reader)) return accepted;
    return "only elementwise work can follow a contraction or reduction in its kernel";
}

/// Arithmetic joins only a reader that needs each element once. Mere subscripts are cheap enough to repeat.
Refusal check_light_chain(const Graph& graph, const Node& producer, const Node& reader) {
    if (is_view(producer)) return accepted;
    const bool moves = graph.category(producer.id) == Category::Movement;
    if (graph.category(reader.id) == Category::Elementwise)
        return moves ? Refusal() : check_no_broadcast(graph, producer, reader);
    if (moves) return "movement other than a transpose or slice joins only an elementwise reader";
    if (is_one_of(reader, {Opcode::Mean, Opcode::Sum, Opcode::ReduceMax, Opcode::ReduceMin, Opcode::ReduceAny}))
        return accepted;
    return "arithmetic joins only an elementwise reader or a plain reduction, which need each element once";
}

Refusal check_pair(const Recorder<Graph>& recorder, const Node& producer, const Node& reader) {
    if (producer.opcode == Opcode::Reshape || reader.opcode == Opcode::Reshape)
        return "on its own a reshape is a view; in a kernel it would cost divisions in every subscript";
    if (reader.annotations.placement == Placement::Fused)
        return "an earlier step fused the reader, and chose what is stored before it";
    if (recorder.ir().readers(producer.id).size() != 1) return "it is read more than once, and would be computed again";
    return recorder.check(GroupWithReader{producer.id});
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
    using Listener = std::function<void(const Node& producer, const Node& reader, const std::string& reason)>;

    explicit Grouping(Recorder<Graph>& recorder, Listener on_refusal = {})
        : recorder_(recorder), graph_(recorder.ir()), on_refusal_(std::move(on_refusal)) {}

    void run() {
        for (const NodeId id : graph_.nodes()) grow(graph_.node(id));
    }

private:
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

    void count(NodeId joined, const Node& reader) {
        Chain& chain = chains_.at(reader.id);
        chain = {chain.heavy || chains_.at(joined).heavy, chain.size + chains_.at(joined).size};
    }

    Refusal check_gain(const Node& producer, const Node& reader) const {
        const Chain &joining = chains_.at(producer.id), &chain = chains_.at(reader.id);
        if (chain.size + joining.size > most_nodes_in_kernel)
            return refuse("the kernel would have more than {} nodes", most_nodes_in_kernel);
        if (!joining.heavy) return check_light_chain(graph_, producer, reader);
        if (chain.heavy) return "each side has a contraction or reduction, and a kernel is built around one";
        return check_heavy_chain(graph_, producer, reader);
    }

    Refusal check_operand(Value operand, const Node& reader) const {
        if (Refusal refusal = check_pair(recorder_, graph_.producer(operand), reader)) return refusal;
        return check_gain(graph_.producer(operand), reader);
    }

    void take_operands(const Node& reader) {
        const auto heavy = std::ranges::find_if(reader.operands, [&](Value operand) {
            return chains_.at(operand.node).heavy && !check_operand(operand, reader);
        });
        for (auto operand = reader.operands.begin(); operand != reader.operands.end(); ++operand) {
            Refusal refusal = check_operand(*operand, reader);
            if (!refusal && heavy != reader.operands.end() && operand < heavy && !is_view(graph_.producer(*operand)) &&
                (reader.annotations.policy.device != Device::Local || names_values(graph_, operand->node)))
                refusal =
                    "it would be computed before the reduction of a later operand, and keep that from being tiled";
            if (refusal) {
                if (on_refusal_) on_refusal_(graph_.producer(*operand), reader, *refusal);
                continue;
            }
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
                     meeting_point(graph_, node.id) == meeting.id && !check_gain(node, meeting) &&
                     (chains_.at(node.id).heavy || !chains_.at(meeting.id).heavy))
                return node.id;
        }
        return std::nullopt;
    }

    Recorder<Graph>& recorder_;
    const Graph& graph_;
    Listener on_refusal_;
    std::unordered_map<NodeId, Chain> chains_;
};

}  // namespace

void group_kernels(Recorder<Graph>& recorder) {
    Grouping(recorder).run();
}

std::vector<RefusedFusion> refused_fusions(const Graph& graph) {
    Recorder<Graph> recorder(graph);
    std::vector<RefusedFusion> refused;
    std::set<std::pair<NodeId, NodeId>> seen;
    const auto is_computed = [&](const Node& node) { return is_dataflow(graph, node.id) && !node.is_constant(); };
    Grouping(recorder, [&](const Node& producer, const Node& reader, const std::string& reason) {
        if (is_computed(producer) && is_computed(reader) && seen.emplace(producer.id, reader.id).second)
            refused.push_back({producer, reader, reason});
    }).run();
    // What one reader cannot take may still be fused where all its readers meet.
    std::erase_if(refused, [&](const RefusedFusion& each) {
        return recorder.ir().node(each.producer.id).annotations.placement == Placement::Fused;
    });
    return refused;
}

}  // namespace Mln
