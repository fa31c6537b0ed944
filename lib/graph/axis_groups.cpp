#include "graph/axis_groups.hpp"

#include <algorithm>

namespace Mln {
namespace {

/// All that is left, if no fewer axes are known to hold equally many elements.
AxisGroup group_after(const AxisGroup& previous, const Shape& from, const Shape& to) {
    const AxisGroup rest{{previous.from.last, from.size()}, {previous.to.last, to.size()}};
    for (size_t size = 1; size < from.size() + to.size(); ++size) {
        for (size_t taken = 0; taken <= size; ++taken) {
            const AxisGroup group{{rest.from.first, rest.from.first + taken},
                                  {rest.to.first, rest.to.first + size - taken}};
            const bool exists = group.from.last <= from.size() && group.to.last <= to.size();
            if (exists && product(group.from.of(from)) == product(group.to.of(to))) return group;
        }
    }
    return rest;
}

}  // namespace

std::vector<AxisGroup> axis_groups(const Shape& from, const Shape& to) {
    std::vector<AxisGroup> groups;
    for (AxisGroup group; group.from.last < from.size() || group.to.last < to.size(); groups.push_back(group))
        group = group_after(group, from, to);
    return groups;
}

std::optional<Shape> regrouped(Shape operand, const Shape& from, const Shape& to) {
    if (operand.size() > from.size()) return std::nullopt;
    operand.insert(operand.begin(), from.size() - operand.size(), 1);
    Shape shape;
    for (const AxisGroup& group : axis_groups(from, to)) {
        const std::span own = group.from.of(operand), whole = group.to.of(to);
        if (product(own) == 1)
            shape.resize(group.to.last, 1);
        else if (std::ranges::equal(own, group.from.of(from)))
            shape.insert(shape.end(), whole.begin(), whole.end());
        else
            return std::nullopt;
    }
    return shape;
}

}  // namespace Mln
