// What a CUSTOM node says of its operator, and what it is lowered to. It holds all that the operator's shape rule
// found, so only the frontend needs the provider.
#pragma once

#include "graph/graph.hpp"
#include "loop/custom_call.hpp"

namespace Mln {

/// For each input its element type, or nothing if it is left out. The others are the node's operands.
using CustomInputs = std::vector<std::optional<DType>>;

/// Those of a CUSTOM node.
Attributes custom_attributes(const std::string& code, const CustomAttributes& options, const CustomInputs& inputs,
                             std::span<const TensorType> results);

// These read them back, and throw Error for text that is not as `custom_attributes` writes it.

CustomAttributes custom_options(const Node& node);
CustomInputs custom_inputs(const Node& node);
std::vector<TensorType> custom_results(const Node& node);

/// Its arguments are the node's operands and then its results.
Kernel custom_kernel(const Graph& graph, const Node& node);

/// The operators that the graph calls, in the order of their slots.
std::vector<std::string> custom_operators(const Graph& graph);
/// What each custom kernel of the lowered graph stands for.
CustomCalls custom_calls(const Graph& graph);

}  // namespace Mln
