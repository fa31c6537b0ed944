#include "frontend/merge.hpp"

#include <algorithm>

#include "frontend/formats/ports.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

bool is_state(const Node& node) {
    return (node.opcode == Opcode::Input || node.opcode == Opcode::Output) && node.integer("state") != 0;
}

class Merger {
public:
    Merger(const Graph& from, Graph& to, const Prefixes& prefixes) : from_(from), to_(to), prefixes_(prefixes) {
        for (const NodeId id : to.nodes())
            if (is_state(to.node(id))) taken_states_.insert(to.node(id).name);
        for (const Dimension& dimension : from.dimensions()) add_dimension(dimension);
    }

    RegionId copy_region(RegionId original) {
        const RegionId region = to_.add_region();
        for (const NodeId id : from_.nodes(original)) ids_[id] = to_.append(region, adapted(from_.node(id)));
        return region;
    }

private:
    /// Only the manifest gives an open dimension its range, so equal ones are the same. Others get a new name.
    void add_dimension(Dimension dimension) {
        if (!dimension.found && std::ranges::count(to_.dimensions(), dimension) > 0) return;
        const std::string name = dimension.name;
        while (to_.ranges().declares(dimension.name) ||
               (dimension.name != name && from_.ranges().declares(dimension.name)))
            dimension.name += '_';
        if (dimension.name != name) renamed_[name] = Index::variable(dimension.name);
        to_.add_dimension(dimension);
    }

    void rename_dimensions(Node& node) const {
        for (auto& [name, attribute] : node.attributes)
            if (auto* extents = std::get_if<Shape>(&attribute))
                for (Index& extent : *extents) extent = extent.substitute(renamed_);
        for (TensorType& result : node.results)
            for (Index& extent : result.shape) extent = extent.substitute(renamed_);
        if (node.opcode == Opcode::ReadExtent && renamed_.contains(node.text("dimension")))
            node.attributes["dimension"] = renamed_.at(node.text("dimension")).text();
    }

    /// States are known by name, and two model files may both have an "h_in". A labelled one's are called by their
    /// paths, as a package's are.
    void rename_state(Node& node) {
        const bool goes_by_path = !prefixes_.root.empty();
        const auto [state, is_new] = states_.try_emplace(node.name, goes_by_path ? state_path(node) : node.name);
        while (is_new && !taken_states_.insert(state->second).second) state->second += '_';
        node.name = state->second;
        if (goes_by_path) node.path = node.name;
    }

    Node adapted(Node node) {
        node.id = 0;
        for (Value& operand : node.operands) operand.node = ids_.at(operand.node);
        for (RegionId& inner : node.regions) inner = copy_region(inner);
        rename_dimensions(node);
        if (node.opcode == Opcode::Weight) node.attributes["key"] = prefixes_.keys + node.text("key");
        if (!prefixes_.root.empty()) node.path = under_root(node.path, prefixes_.root);
        if (is_state(node)) rename_state(node);
        return node;
    }

    const Graph& from_;
    Graph& to_;
    const Prefixes& prefixes_;
    std::set<std::string> taken_states_;
    std::map<std::string, std::string> states_;  ///< The new names of the part's.
    std::map<std::string, Index> renamed_;
    std::map<NodeId, NodeId> ids_;
};

}  // namespace

void merge_into(Graph& whole, const Graph& part, const Prefixes& prefixes) {
    Merger merger(part, whole, prefixes);
    for (const Entrypoint& entrypoint : part.entrypoints()) {
        const std::string name = prefixes.entrypoints + entrypoint.name;
        if (std::ranges::count(whole.entrypoints(), name, &Entrypoint::name) > 0)
            throw Error(Diagnostic{fmt::format("two graphs would have the entrypoint {}", quote(name)),
                                   {},
                                   {"rename one; an entrypoint's name is its label and its own, joined by _"}});
        whole.add_entrypoint({name, merger.copy_region(entrypoint.region)});
    }
}

std::string under_root(const std::string& path, const std::string& root) {
    return root + path.substr(std::min(path.find('.'), path.size()));
}

}  // namespace Mln
