#include "passes/permutation.hpp"

#include <algorithm>

namespace Mln {

std::vector<size_t> axes_in(const Node& node, const std::string& attribute, size_t rank) {
    const auto* only = std::get_if<int64_t>(&node.attributes.at(attribute));
    std::vector<size_t> axes;
    for (const int64_t axis : only ? std::vector{*only} : node.integers(attribute))
        axes.push_back(static_cast<size_t>(axis < 0 ? axis + static_cast<int64_t>(rank) : axis));
    return axes;
}

Permutation permutation_of(const Node& transpose) {
    return axes_in(transpose, "permutation", transpose.results[0].shape.size());
}

Shape as_attribute(std::span<const size_t> axes) {
    Shape list;
    for (const size_t axis : axes) list.emplace_back(static_cast<int64_t>(axis));
    return list;
}

Permutation inverse(const Permutation& permutation) {
    Permutation inverted(permutation.size());
    for (size_t axis = 0; axis < permutation.size(); ++axis) inverted.at(permutation[axis]) = axis;
    return inverted;
}

bool is_identity(const Permutation& permutation) {
    return std::ranges::is_sorted(permutation);
}

bool moves_only_unit_axes(const Permutation& permutation, const Shape& result) {
    std::vector<size_t> others;
    for (size_t axis = 0; axis < permutation.size(); ++axis)
        if (result.at(axis) != 1) others.push_back(permutation[axis]);
    return std::ranges::is_sorted(others);
}

Shape padded(Shape shape, size_t rank) {
    if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), Index(1));
    return shape;
}

}  // namespace Mln
