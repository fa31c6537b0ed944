// One operation of the graph IR, with the types of its results.
#pragma once

#include "graph/opcode.hpp"
#include "support/device.hpp"
#include "support/index.hpp"
#include "transform/step.hpp"

namespace Mln {

using NodeId = ElementId;
using RegionId = uint32_t;

/// One result of a node.
struct Value {
    NodeId node = 0;
    uint32_t result = 0;

    auto operator<=>(const Value&) const = default;
};

/// real = scale * (code - zero_point), with one pair for the tensor or for each position along `axis`.
struct QuantParam {
    std::vector<double> scales;
    std::vector<int64_t> zero_points;
    int64_t axis = 0;

    bool operator==(const QuantParam&) const = default;
};

/// How a sparse constant is stored, as in Circle.
struct SparsityParam {
    /// A level is compressed if it has segments, and otherwise dense.
    struct Level {
        int64_t dense_size = 0;
        std::vector<int64_t> segments, indices;

        bool operator==(const Level&) const = default;
    };
    std::vector<int64_t> traversal_order, block_map;
    std::vector<Level> levels;

    bool operator==(const SparsityParam&) const = default;
};

enum class ShapeStatus {
    Valid,
    Bounded,    ///< Some extent depends on data. The shape is its bound.
    Undefined,  ///< No shape could be worked out. Such a value cannot be lowered.
};

struct TensorType {
    DType dtype = DType::Float32;
    Shape shape;
    ShapeStatus status = ShapeStatus::Valid;
    std::optional<QuantParam> quantparam;
    std::optional<SparsityParam> sparsityparam;

    bool operator==(const TensorType&) const = default;
};

/// Flags are integers. Lists of integers are Shapes, so that they may be symbolic.
using Attribute = std::variant<int64_t, double, std::string, Shape, std::vector<double>>;
using Attributes = std::map<std::string, Attribute>;

/// What the manifest asks for at a node's module path.
struct NodePolicy {
    std::optional<DType> dtype;
    Device device = Device::Local;
    bool exact = false;
    bool winograd = true;  ///< Whether a convolution may trade multiplications for additions, and round otherwise.

    bool operator==(const NodePolicy&) const = default;
};

/// When a node is computed.
enum class Placement {
    Own,     ///< In a kernel that ends with it.
    Fused,   ///< Inside the kernel of its only reader.
    Folded,  ///< At build time, as part of the recipe of a constant.
    View,    ///< Never: its result and its operands lie in one buffer, so there is nothing to move.
};

struct Annotations {
    NodePolicy policy;
    Placement placement = Placement::Own;

    bool operator==(const Annotations&) const = default;
};

struct Node {
    Opcode opcode = Opcode::Input;
    std::vector<Value> operands;
    Attributes attributes;
    std::string name;
    std::string path;                  ///< Of the module that made it. A weight's path ends in the parameter's name.
    std::vector<std::string> origins;  ///< The names of the source nodes that it came from, in order, each once.
    int version = 1;
    Annotations annotations;
    std::vector<RegionId> regions;
    // The graph sets these two.
    std::vector<TensorType> results;
    NodeId id = 0;

    int64_t integer(const std::string& attribute) const;
    double real(const std::string& attribute) const;
    const std::string& text(const std::string& attribute) const;
    const Shape& extents(const std::string& attribute) const;
    /// Throws Error if one is symbolic.
    std::vector<int64_t> integers(const std::string& attribute) const;

    /// Whether its results are known at build time.
    bool is_constant() const {
        return opcode == Opcode::Const || opcode == Opcode::Weight || annotations.placement == Placement::Folded;
    }
};

}  // namespace Mln
