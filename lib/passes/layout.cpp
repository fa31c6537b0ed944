// Sinking a transpose with several readers makes a second one, which may pay off only much later: in x * LOGISTIC(x),
// or where a residual branch rejoins. So the pass first finds each area that transposes could sink through together,
// counts them before and after, and then sinks through all of an area or none of it.
#include "passes/layout.hpp"

#include <algorithm>
#include <unordered_map>

#include "passes/axis_roles.hpp"
#include "passes/rewrite.hpp"
#include "passes/transformations.hpp"

namespace Mln {
namespace {

/// 1 if a transpose with this result has to move data, and 0 if it can be a view.
int cost_of(const Permutation& permutation, const Shape& result) {
    return moves_only_unit_axes(permutation, result) ? 0 : 1;
}

int cost_of(const Node& transpose) {
    return transpose.is_constant() ? 0 : cost_of(permutation_of(transpose), shape_of(transpose));
}

/// Chooses the nodes to sink transposes through. Areas are the sets of a union-find over its members.
class SinkingPlan {
public:
    explicit SinkingPlan(const Graph& graph) : graph_(graph) {
        const std::vector<NodeId> order = graph.nodes();
        for (const NodeId id : order) {
            const Node& node = graph.node(id);
            if (node.is_constant()) continue;
            if (node.opcode == Opcode::Transpose)
                add_start(node);
            else
                add_reader(node);
        }
        for (const NodeId id : order)
            if (members_.contains(id) && leaves_area(id))
                area_of(id).saving -= cost_of(members_.at(id).permutation, shape_of(graph.node(id)));
    }

    /// The operand of `reader` at which to sink a transpose, if any.
    std::optional<size_t> operand_to_sink(NodeId reader) {
        const auto member = members_.find(reader);
        if (member == members_.end() || area_of(reader).saving < 0) return std::nullopt;
        return member->second.operand;
    }

private:
    /// A node whose result is a transpose's, or will be.
    struct Member {
        Permutation permutation;
        std::optional<size_t> operand;  ///< That brings the transpose. None for a transpose itself.
        NodeId parent = 0;
        int saving = 0;  ///< In transposes, for the whole area. Only its representative has this.
    };

    NodeId representative(NodeId id) {
        while (members_.at(id).parent != id) {
            NodeId& parent = members_.at(id).parent;
            id = parent = members_.at(parent).parent;
        }
        return id;
    }

    Member& area_of(NodeId id) { return members_.at(representative(id)); }

    void unite(NodeId kept, NodeId joining) {
        Member& area = area_of(kept);
        Member& other = area_of(joining);
        if (&area == &other) return;
        area.saving += other.saving;
        other.parent = area.parent;
    }

    /// A transpose that is to absorb another starts nothing, as its permutation will change.
    void add_start(const Node& transpose) {
        const Node& source = graph_.producer(transpose.operands[0]);
        const bool meets_another = members_.contains(source.id) || source.opcode == Opcode::Transpose;
        if ((meets_another && !check_mergeable(graph_, source, transpose)) || check_rewritable(graph_, transpose))
            return;
        const Permutation permutation = permutation_of(transpose);
        if (!is_identity(permutation))
            members_[transpose.id] = {permutation, std::nullopt, transpose.id, cost_of(transpose)};
    }

    /// The permutation that an operand could bring to its reader.
    const Permutation* arriving(Value operand, const Node& reader) const {
        const auto member = members_.find(operand.node);
        if (member == members_.end() || check_layout_passes(graph_.producer(operand), reader)) return nullptr;
        return is_identity(member->second.permutation) ? nullptr : &member->second.permutation;
    }

    void add_reader(const Node& reader) {
        const std::optional<AxisRoles> roles = axis_roles(graph_, reader);
        const auto laid_out = std::span(reader.operands).first(roles ? roles->operands : 0);
        for (size_t position = 0; position < laid_out.size(); ++position) {
            const Value operand = reader.operands[position];
            const Permutation* permutation = arriving(operand, reader);
            if (!permutation || SinkTranspose::check_reader(graph_, reader, *permutation)) continue;
            // Behind a reader that broadcasts it, a transpose would have more to move.
            if (graph_.category(reader.id) == Category::Elementwise && graph_.type(operand).shape != shape_of(reader))
                continue;
            // A softmax is fast only along the last axis.
            if ((reader.opcode == Opcode::Softmax || reader.opcode == Opcode::LogSoftmax) &&
                chosen_source_axes(reader, *roles, *permutation).front() + 1 != permutation->size())
                continue;
            members_[reader.id] = {SinkTranspose::permutation_after(graph_, reader, *permutation), position, reader.id};
            for (const Value each : laid_out) add_operand(reader, each, *permutation);
            return;
        }
    }

    void add_operand(const Node& reader, Value operand, const Permutation& permutation) {
        if (passes_through(operand, reader))
            unite(operand.node, reader.id);
        else if (!graph_.producer(operand).is_constant())
            area_of(reader.id).saving -= cost_of(permutation, padded(graph_.type(operand).shape, permutation.size()));
    }

    /// Whether the operand's transpose sinks through the reader.
    bool passes_through(Value operand, const Node& reader) const {
        const auto member = members_.find(reader.id);
        const Permutation* permutation = arriving(operand, reader);
        return permutation && member != members_.end() && member->second.operand &&
               *permutation == members_.at(reader.operands[*member->second.operand].node).permutation;
    }

    /// Whether a transpose has to stay behind this member, for a reader that neither lets it pass nor absorbs it.
    bool leaves_area(NodeId id) const {
        const auto takes_transpose = [&](NodeId reader_id) {
            const Node& reader = graph_.node(reader_id);
            if (reader.opcode != Opcode::Transpose) return passes_through({id}, reader);
            return cost_of(reader) > 0 && !check_mergeable(graph_, graph_.node(id), reader);
        };
        return graph_.readers(id).empty() || !std::ranges::all_of(graph_.readers(id), takes_transpose);
    }

    const Graph& graph_;
    std::unordered_map<NodeId, Member> members_;
};

/// Merges a transpose with the one that it reads, unless that turns a view into a copy while the first has to stay.
void simplify_transpose(Recorder<Graph>& recorder, NodeId id) {
    const Graph& graph = recorder.ir();
    if (!recorder.check(MergeTransposes{id})) {
        const Node& first = graph.producer(graph.node(id).operands[0]);
        if (cost_of(first) <= cost_of(graph.node(id)) || only_reader(graph, first.id))
            id = recorder.apply(MergeTransposes{id});
    }
    recorder.try_apply(RemoveIdentity{id});
}

void sink_transposes(Recorder<Graph>& recorder) {
    const Graph& graph = recorder.ir();
    SinkingPlan plan(graph);
    for (const NodeId id : graph.nodes()) {
        if (graph.node(id).opcode == Opcode::Transpose)
            simplify_transpose(recorder, id);
        else if (const std::optional<size_t> operand = plan.operand_to_sink(id))
            recorder.try_apply(SinkTranspose{graph.node(id).operands[*operand].node, id});
    }
}

void simplify_views(Recorder<Graph>& recorder) {
    for (NodeId id : recorder.ir().nodes()) {
        if (!recorder.check(TransposeToReshape{id})) id = recorder.apply(TransposeToReshape{id});
        if (!recorder.check(MergeReshapes{id})) id = recorder.apply(MergeReshapes{id});
        recorder.try_apply(RemoveIdentity{id});
    }
}

}  // namespace

void propagate_layout(Recorder<Graph>& recorder) {
    sink_transposes(recorder);
    sink_transposes(recorder);  // For those that the first round made by merging.
    simplify_views(recorder);
}

}  // namespace Mln
