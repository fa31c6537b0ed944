// Cuts a decoded weight with one slice for each part. A node with several results cannot be fused, so it would store
// them.
//
//   a, b = SPLIT(w, count = 2)   =>   a = SLICE(w, ...);  b = SLICE(w, ...)
#include "graph/decoding.hpp"
#include "passes/codes.hpp"
#include "passes/rewrite.hpp"

namespace Mln {

Refusal SplitToSlices::check(const Graph& graph) const {
    const Node& node = graph.node(split);
    if (Refusal refusal = check_opcode(node, {Opcode::Split, Opcode::SplitV, Opcode::Unpack})) return refusal;
    if (!is_decoding(graph, graph.producer(node.operands[0]))) return refuse("{} cuts no decoded weight", label(node));
    return check_ungrouped(graph, node);
}

void SplitToSlices::apply(Graph& graph) const {
    const Node& node = graph.node(split);
    const Value whole = node.operands[0];
    Shape size = graph.type(whole).shape, begin(size.size());
    const int64_t given = node.integer("axis"), axis = given < 0 ? given + std::ssize(size) : given;
    Rewrite rewrite(graph, split);
    for (Value part{split}; part.result < node.results.size(); ++part.result) {
        const Shape& shape = node.results[part.result].shape;
        size[axis] = node.opcode == Opcode::Unpack ? Index(1) : shape[axis];
        const Value slice = rewrite.add(Opcode::Slice, {whole}, {{"begin", begin}, {"size", size}});
        const Value shaped = rewrite.reshape(slice, shape);
        graph.replace_uses(part, shaped);
        for (const Value added : {shaped, slice})
            if (graph.find(added.node) && graph.readers(added.node).empty()) remove_node(graph, added.node);
        begin[axis] = begin[axis] + size[axis];
    }
    remove_node(graph, split);
}

}  // namespace Mln
