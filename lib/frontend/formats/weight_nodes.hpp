// Puts a weight's components, and their decode, in the place of its node.
#pragma once

#include "frontend/formats/codecs.hpp"
#include "frontend/formats/orientation.hpp"

namespace Mln {

/// Under which the checkpoint has a component of a weight.
std::string component_key(const Stored& stored, const std::string& component);

/// Each reader that wants this matrix gets a decode of its own, with its own policy, and nothing between the two but
/// what its operand's shape needs. Any other reads one that is put back into the weight's shape.
///
///     BATCH_MATMUL(x, WEIGHT [in, out])   ->   FULLY_CONNECTED(x, decode(components [out, ...]))
void replace_weight(Graph& graph, NodeId weight, Codecs& codecs, const Stored& stored, const Matrix& matrix);

}  // namespace Mln
