#include "driver/verify/counterparts.hpp"

#include <algorithm>

namespace Mln {
namespace {

bool can_be_seen(const Graph& graph, Value value) {
    const TensorType& type = graph.type(value);
    return graph.producer(value).annotations.placement != Placement::Fused && type.status != ShapeStatus::Undefined &&
           !type.sparsityparam;
}

}  // namespace

// A node that a step leaves in place keeps its id and its meaning, and so do its operands, though they may be new.
// Names would not do: a rewritten node keeps its name for a value that is transposed or scaled.
Counterparts counterparts(const Graph& before, const Graph& after, RegionId region) {
    std::map<Value, Value> successors;
    for (const NodeId id : before.nodes(region)) {
        const Node &old = before.node(id), *kept = after.find(id);
        if (!kept) continue;
        // The exception is a QUANTIZE whose scale has moved into its input.
        const bool is_rescaled =
            old.opcode == Opcode::Quantize && kept->opcode == Opcode::Quantize && old.operands[1] != kept->operands[1];
        for (size_t i = is_rescaled ? 2 : 0; i < std::min(old.operands.size(), kept->operands.size()); ++i)
            if (!after.find(old.operands[i].node)) successors[old.operands[i]] = kept->operands[i];
        if (old.opcode == Opcode::Input || (old.is_constant() && kept->is_constant())) continue;
        for (Value value{id}; value.result < std::min(old.results.size(), kept->results.size()); ++value.result)
            successors[value] = value;
    }
    Counterparts pairs;
    for (const NodeId id : before.nodes(region)) {
        const Node& node = before.node(id);
        // A step may have led an output to another value, and left the old one in place.
        if (node.opcode == Opcode::Output) {
            pairs.before.push_back(node.operands[0]);
            pairs.after.push_back(after.node(id).operands[0]);
        }
        for (auto each = successors.lower_bound({id}); each != successors.end() && each->first.node == id; ++each) {
            if (!can_be_seen(before, each->first) || !can_be_seen(after, each->second)) continue;
            pairs.before.push_back(each->first);
            pairs.after.push_back(each->second);
        }
    }
    return pairs;
}

}  // namespace Mln
