#include "passes/axis_roles.hpp"

#include <algorithm>

namespace Mln {

std::optional<AxisRoles> axis_roles(const Graph& graph, const Node& node) {
    if (node.results.size() != 1) return std::nullopt;
    if (graph.category(node.id) == Category::Elementwise) return AxisRoles{.operands = node.operands.size()};
    switch (node.opcode) {
        case Opcode::Concatenation: return AxisRoles{.chosen = "axis", .operands = node.operands.size()};
        case Opcode::Slice: return AxisRoles{{"begin", "size"}};
        case Opcode::StridedSlice: return AxisRoles{{"begin", "size", "strides"}};
        case Opcode::Pad:
        case Opcode::PadV2:
        case Opcode::MirrorPad: return AxisRoles{{"before", "after"}};
        case Opcode::Tile: return AxisRoles{{"multiples"}};
        case Opcode::BroadcastTo: return AxisRoles{{"shape"}};
        case Opcode::ReverseV2: return AxisRoles{.chosen = "axes"};
        case Opcode::Softmax:
        case Opcode::LogSoftmax:
        case Opcode::InstanceNorm: return AxisRoles{.chosen = "axis"};
        case Opcode::Gather:
            if (node.integer("batch_dims") != 0 || graph.type(node.operands[1]).shape.size() != 1) return std::nullopt;
            return AxisRoles{.chosen = "axis"};
        case Opcode::Sum:
        case Opcode::Mean:
        case Opcode::ReduceProd:
        case Opcode::ReduceMax:
        case Opcode::ReduceMin:
        case Opcode::ReduceAny: return AxisRoles{.chosen = "axes", .reduces = true};
        case Opcode::ArgMax:
        case Opcode::ArgMin: return AxisRoles{.chosen = "axis", .reduces = true};
        default: return std::nullopt;
    }
}

std::vector<size_t> chosen_source_axes(const Node& node, const AxisRoles& roles, const Permutation& permutation) {
    if (roles.chosen.empty()) return {};
    const std::vector<size_t> listed = axes_in(node, roles.chosen, permutation.size());
    const std::set<size_t> axes(listed.begin(), listed.end());
    return permute(permutation, {axes.begin(), axes.end()});
}

Attributes attributes_for_source(const Node& node, const AxisRoles& roles, const Permutation& permutation) {
    Attributes changes;
    for (const std::string& list : roles.lists) changes[list] = permute(node.extents(list), inverse(permutation));
    if (roles.chosen.empty()) return changes;
    std::vector<size_t> axes = chosen_source_axes(node, roles, permutation);
    std::ranges::sort(axes);
    if (std::holds_alternative<Shape>(node.attributes.at(roles.chosen)))
        changes[roles.chosen] = as_attribute(axes);
    else
        changes[roles.chosen] = static_cast<int64_t>(axes.front());
    return changes;
}

}  // namespace Mln
