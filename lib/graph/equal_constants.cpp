#include "graph/equal_constants.hpp"

#include <algorithm>

namespace Mln {

std::map<NodeId, NodeId> first_equal_constants(const Graph& graph) {
    std::map<NodeId, NodeId> firsts;
    std::map<std::string, std::vector<NodeId>> distinct;
    for (const NodeId id : graph.nodes()) {
        if (!graph.node(id).is_constant()) continue;
        Node node = graph.node(id);
        for (Value& operand : node.operands) operand.node = firsts.at(operand.node);
        std::vector<NodeId>& alike = distinct[computation_key(node)];
        const auto equal = std::ranges::find_if(alike, [&](NodeId other) {
            return graph.node(other).results == node.results && graph.node(other).annotations == node.annotations;
        });
        firsts[id] = equal != alike.end() ? *equal : alike.emplace_back(id);
    }
    return firsts;
}

}  // namespace Mln
