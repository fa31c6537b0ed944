#include "frontend/formats/state.hpp"

#include <algorithm>

#include "frontend/formats/ports.hpp"
#include "frontend/formats/run_time_format.hpp"
#include "graph/lower.hpp"
#include "graph/state.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Values = std::vector<Value>;

/// Rewrites all that one entrypoint does with one state.
class StateRewriter {
public:
    StateRewriter(Graph& graph, Codecs& codecs, const Scheme& scheme, SchemeSubject subject, const Node& input)
        : graph_(graph),
          codecs_(codecs),
          scheme_(scheme),
          subject_(subject),
          input_(input),
          whole_(format_for(input.results[0])) {}

    int64_t bytes() const {
        Index sum = 0;
        for (const auto& [name, type] : whole_.components()) sum = sum + bytes_of(type.dtype, type.shape);
        return graph_.ranges().upper_bound(sum).value();
    }

    void rewrite() {
        if (whole_.changes_nothing()) return;
        const RegionId region = graph_.region_of(input_.id);
        const std::vector<NodeId> outputs = graph_.nodes(region, Opcode::Output);
        Values components;
        components.reserve(whole_.components().size());
        for (const auto& [name, type] : whole_.components()) {
            const Attributes changes = type_attributes(type);
            components.push_back(insert_like(input_, name, {}, changes));
        }
        replace({input_.id}, components);
        // An output that is still there gives the state a value that does not come from its old one.
        for (const NodeId id : outputs)
            if (const Node* output = graph_.find(id); output && is_own_output(*output))
                replace_output(*output, whole_.encode(output->operands[0], *output));
    }

private:
    RunTimeFormat format_for(const TensorType& type) const {
        return {graph_, codecs_, scheme_, subject_, type, "the state " + quote(input_.name)};
    }

    bool is_own_output(const Node& node) const {
        return node.opcode == Opcode::Output && node.integer("state") != 0 && node.name == input_.name;
    }

    /// The node's counterpart for one component.
    Value insert_like(const Node& model, const std::string& component, Values operands, const Attributes& changes) {
        Node node = model;
        node.id = 0;
        node.results.clear();
        node.operands = std::move(operands);
        if (whole_.components().size() > 1) node.name += "." + component;
        for (const auto& [name, value] : changes) node.attributes[name] = value;
        return {graph_.insert_before(model.id, std::move(node))};
    }

    /// Removes the node of a value of the state, whose readers get what they need from these components.
    void replace(Value value, const Values& components) {
        while (!graph_.readers(value.node).empty()) {
            const Node& reader = graph_.node(*graph_.readers(value.node).begin());
            if (is_own_output(reader))
                replace_output(reader, components);
            else if (reader.opcode == Opcode::UpdateRegion && reader.operands[1] != value)
                replace_update(reader, components);
            else if (reader.opcode == Opcode::Slice && keeps_rows(reader.results[0]))
                replace_slice(reader, components);
            else
                decode_for(reader, value, components);
        }
        graph_.erase(value.node);
    }

    bool keeps_rows(const TensorType& part) const {
        return whole_.is_plain() || (!part.shape.empty() && part.shape.back() == input_.results[0].shape.back());
    }

    void replace_output(const Node& output, const Values& components) {
        for (size_t i = 0; i < components.size(); ++i)
            insert_like(output, whole_.components()[i].name, {components[i]}, {});
        graph_.erase(output.id);
    }

    void replace_update(const Node& update, const Values& components) {
        const TensorType& region = graph_.type(update.operands[1]);
        if (!keeps_rows(region))
            throw Error(Diagnostic{
                fmt::format("{} encodes whole rows of the state {}, which is {}, but a region of {} is written to it",
                            quote(scheme_.format.value), quote(input_.name), text_of(input_.results[0].shape),
                            text_of(region.shape)),
                scheme_.format.location,
                {R"(use "f16" or "bf16", or update all of the last axis at once)"}});
        Values updated = format_for(region).encode(update.operands[1], update);
        for (size_t i = 0; i < components.size(); ++i)
            updated[i] = insert_like(update, whole_.components()[i].name, {components[i], updated[i]}, {});
        replace({update.id}, updated);
    }

    /// Cuts first, so that only the part is ever decoded.
    void replace_slice(const Node& slice, const Values& components) {
        const RunTimeFormat format = format_for(slice.results[0]);
        Values parts;
        parts.reserve(components.size());
        for (const auto& [name, type] : format.components())
            parts.push_back(insert_like(slice, name, {components[parts.size()]}, {{"size", type.shape}}));
        graph_.replace_uses({slice.id}, format.decode(parts, slice));
        graph_.erase(slice.id);
    }

    void decode_for(const Node& reader, Value value, const Values& components) {
        const Value decoded = whole_.decode(components, reader);
        for (size_t position = 0; position < reader.operands.size(); ++position)
            if (reader.operands[position] == value) graph_.set_operand(reader.id, position, decoded);
    }

    Graph& graph_;
    Codecs& codecs_;
    const Scheme& scheme_;
    SchemeSubject subject_;
    const Node input_;  ///< A copy, as the node is erased on the way.
    RunTimeFormat whole_;
};

}  // namespace

std::vector<AppliedFormat> apply_state_formats(Graph& graph, Codecs& codecs, std::span<const PolicyRule> rules) {
    const std::set<std::string> caches = names_of_caches(graph);
    std::vector<AppliedFormat> applied;
    for (const Entrypoint& entrypoint : graph.entrypoints()) {
        for (const NodeId id : graph.nodes(entrypoint.region, Opcode::Input)) {
            const Node& input = graph.node(id);
            if (input.integer("state") == 0 || !is_float(input.results[0].dtype)) continue;
            const auto subject = caches.contains(input.name) ? SchemeSubject::RegionState : SchemeSubject::WholeState;
            const std::optional<ResolvedScheme> resolved = resolve_scheme(rules, state_path(input), subject);
            if (!resolved) continue;
            StateRewriter rewriter(graph, codecs, *resolved->scheme, subject, input);
            applied.push_back(
                {subject, state_path(input), resolved->format().value, resolved->format().location, rewriter.bytes()});
            rewriter.rewrite();
        }
    }
    return applied;
}

}  // namespace Mln
