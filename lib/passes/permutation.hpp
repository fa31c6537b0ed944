// Permutations of axes, as TRANSPOSE has them.
#pragma once

#include "graph/graph.hpp"

namespace Mln {

/// Axis i of the result is axis permutation[i] of the source.
using Permutation = std::vector<size_t>;

/// An attribute that names an axis or lists axes of a tensor of that rank, with negative ones counted from the end.
std::vector<size_t> axes_in(const Node& node, const std::string& attribute, size_t rank);
Permutation permutation_of(const Node& transpose);
/// The form that attributes take.
Shape as_attribute(std::span<const size_t> axes);

Permutation inverse(const Permutation& permutation);
bool is_identity(const Permutation& permutation);

template <typename T>
std::vector<T> permute(const std::vector<T>& items, const Permutation& permutation) {
    std::vector<T> permuted;
    permuted.reserve(permutation.size());
    for (const size_t axis : permutation) permuted.push_back(items.at(axis));
    return permuted;
}

/// Whether a transpose with this result leaves the elements in their order in memory.
bool moves_only_unit_axes(const Permutation& permutation, const Shape& result);

/// The shape with leading axes of extent 1, as broadcasting sees it.
Shape padded(Shape shape, size_t rank);

}  // namespace Mln
