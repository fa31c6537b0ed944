// Whether a product's weights give every input a like say in every output.
#pragma once

#include <functional>

#include "graph/graph.hpp"

namespace Mln {

/// The elements of the weight with that key, or none if they are not stored as plain floats.
using WeightReader = std::function<std::vector<float>(const std::string& key)>;

/// Of a matrix [columns, depth]: few weights of any column, and few of any input, are far below their column's size.
/// A sum's error may then follow all of its inputs. Small weights are how a model ignores large inputs, or makes up
/// for their units. It is false if the weights cannot be read.
bool has_even_weights(const Graph& graph, Value matrix, const WeightReader& read);

}  // namespace Mln
