#include "frontend/import/numbering.hpp"

#include <map>

#include "ops/operators.hpp"

namespace Mln::Import {
namespace {

class Copier {
public:
    Copier(const Graph& from, Graph& to) : from_(from), to_(to) {}

    RegionId copy_region(RegionId original) {
        const RegionId region = to_.add_region();
        for (const NodeId id : from_.nodes(original))
            if (keeps_its_place(id)) copy_with_operands(id, region);
        return region;
    }

private:
    bool keeps_its_place(NodeId id) const {
        const Category category = from_.category(id);
        return category == Category::Boundary || (category != Category::Source && !from_.node(id).name.empty());
    }

    /// Without recursion, as a chain of nodes may be of any length.
    void copy_with_operands(NodeId last, RegionId region) {
        for (std::vector pending{last}; !pending.empty();) {
            const Node& node = from_.node(pending.back());
            const size_t before = pending.size();
            for (size_t i = node.operands.size(); i-- > 0;)
                if (!ids_.contains(node.operands[i].node)) pending.push_back(node.operands[i].node);
            if (pending.size() > before) continue;
            if (!ids_.contains(node.id)) copy_node(node, region);
            pending.pop_back();
        }
    }

    void copy_node(const Node& node, RegionId region) {
        Node copy = node;
        copy.id = 0;
        for (Value& operand : copy.operands) operand.node = ids_.at(operand.node);
        for (RegionId& inner : copy.regions) inner = copy_region(inner);
        ids_[node.id] = to_.append(region, std::move(copy));
    }

    const Graph& from_;
    Graph& to_;
    std::map<NodeId, NodeId> ids_;
};

}  // namespace

Graph renumbered(const Graph& graph) {
    Graph result(builtin_operators());
    for (const Dimension& dimension : graph.dimensions()) result.add_dimension(dimension);
    Copier copier(graph, result);
    for (const Entrypoint& entrypoint : graph.entrypoints())
        result.add_entrypoint({entrypoint.name, copier.copy_region(entrypoint.region)});
    return result;
}

}  // namespace Mln::Import
