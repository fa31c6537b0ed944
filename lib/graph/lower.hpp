// Lowers a graph to a host program with plain, unscheduled kernels.
#pragma once

#include "graph/graph.hpp"
#include "loop/host.hpp"

namespace Mln {

/// One function for each entrypoint. Equal kernels appear once. Constants and workspace have no place yet.
Program lower(const Graph& graph);

/// How to compute a constant at build time.
struct Recipe {
    /// Its arguments are one input for each of `sources`, then the output.
    Kernel kernel;
    /// Weight and Const nodes.
    std::vector<NodeId> sources;
};

/// The element type in which the data of a Weight or Const node is handed to a recipe.
using StoredType = std::function<DType(const Node&)>;

/// The recipe for a constant value, laid out as `layout` is, packed or not. The kernel has the dimensions `first` and
/// `count`, and fills just that stretch of the outermost axis, so that a large constant can be made in pieces.
Recipe lower_constant(const Graph& graph, Value value, const KernelBuffer& layout, const StoredType& stored);

/// The elements of a Const node, in row-major order.
std::vector<Scalar> elements_of(const Node& constant);
/// The dtype and shape, as the attributes of a node that declares its own type.
Attributes type_attributes(const TensorType& type);
/// The attributes of a Const node with these elements.
Attributes literal_attributes(const TensorType& type, const std::vector<Scalar>& elements);

/// Evaluates the lowering of a node with one result, whose operands are all Const nodes and whose shape is constant.
std::vector<Scalar> evaluate_node(const Graph& graph, NodeId id);

}  // namespace Mln
