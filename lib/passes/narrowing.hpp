// What the steps that store values in 16 bits share. They keep the graph's arithmetic in f32, and put storage casts
// around it: one that narrows at the end of a kernel, and one that widens in each kernel that reads its result.
#pragma once

#include "graph/graph.hpp"

namespace Mln {

/// Adds a storage cast of `value` before `user`, with that node's path and policy.
Value insert_storage_cast(Graph& graph, Value value, DType dtype, const Node& user, Placement placement);
/// The value that a node widens, if it is a storage cast to f32.
std::optional<Value> widened_value(const Node& node);
/// Adds the cast of an operand of `reader` to a 16-bit type: at build time if it is constant, else in the same kernel.
Value insert_narrowing(Graph& graph, Value operand, DType dtype, const Node& reader);

/// Makes `reader` take the 16-bit `narrow` wherever it reads the f32 `wide`. A node that only moves those elements is
/// replaced by one that moves them as they are stored, so views stay views, and its readers do the widening.
void read_narrow(Graph& graph, NodeId reader, Value wide, Value narrow);
/// The same for all readers.
void read_narrow(Graph& graph, Value wide, Value narrow);
/// Whether the node's results are copies of elements of its first operand, or zeros, and its other operands no floats.
bool only_moves_elements(const Graph& graph, const Node& node);

/// How many of a contraction's first operands are factors of its products. 0 for other nodes.
size_t count_factors(const Graph& graph, const Node& node);
/// The weight that a constant is a rearranged or scaled form of, or null.
const Node* weight_behind(const Graph& graph, Value value);
/// The dtype for an operand of `reader`. That is the reader's to say, unless a rule singles out the weight behind it.
std::optional<DType> dtype_for(const Graph& graph, const Node& reader, Value operand);
/// The same, if it is f16 or bf16.
std::optional<DType> narrow_dtype_for(const Graph& graph, const Node& reader, Value operand);

}  // namespace Mln
