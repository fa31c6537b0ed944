// Builds the graph of an imported model, and knows those of its values that do not depend on its inputs' data.
#pragma once

#include "frontend/import/tensor.hpp"
#include "frontend/model.hpp"
#include "loop/evaluate.hpp"

namespace Mln::Import {

/// The node of the model file that is being imported.
struct Source {
    std::string name;
    std::string path;  ///< Of its module, as policies spell it.
    int version = 1;
};

class KnownValues;

class Builder {
public:
    Builder();
    Builder(const Builder&) = delete;
    Builder& operator=(const Builder&) = delete;
    ~Builder();

    const Graph& graph() const { return model_.graph; }
    const Ranges& ranges() const { return graph().ranges(); }
    /// Grows with each node that is added, and stays when one is dropped.
    int64_t nodes_made() const;

    /// What the nodes that follow come from.
    Source source;

    void add_dimension(const Dimension& dimension) { model_.graph.add_dimension(dimension); }
    /// Tensors of earlier entrypoints may be used again only if they are constant.
    void begin_entrypoint(const std::string& name);
    Tensor input(const std::string& name, const TensorType& type);
    void output(const std::string& name, const Tensor& tensor);
    /// What `keep_state` left under this name in the last call; at first, zeros.
    Tensor state(const std::string& name, const TensorType& type);
    void keep_state(const std::string& name, const Tensor& tensor);

    /// The results of a node of any opcode. Those in `described` lend them their quantparam and sparsityparam.
    Tensors add(Opcode opcode, const Tensors& operands, Attributes attributes = {},
                std::vector<TensorType> described = {});
    /// Gives the tensor's node the model's name for that tensor, unless it already has one.
    void name(const Tensor& tensor, const std::string& name);

    /// Values that are written into the graph, and so are part of its structure.
    Tensor literal(DType dtype, const Shape& shape, const Elements& elements);
    /// Data from the model's file, whose length this checks. A float scalar or a few integers become a literal, and
    /// anything else a WEIGHT. The key need not be unique. The node's path is `path`, or else the source's.
    Tensor stored(const std::string& key, StoredTensor tensor, const std::string& path = {},
                  std::optional<SparsityParam> sparsity = {});
    /// The same for values that the importer worked out, such as tables.
    Tensor table(const std::string& key, DType dtype, const Integers& shape, const Elements& elements);
    /// A vector of i64 that holds the extents, which may be symbolic.
    Tensor extents(const Shape& values);

    /// Whether the tensor follows from weights, literals and dimensions alone.
    bool ignores_data(const Tensor& tensor) const;
    /// The elements in row-major order, if they are whole numbers that follow from literals, weights and dimensions.
    std::optional<Shape> known_integers(const Tensor& tensor);
    /// The same for elements of any type that are constant.
    std::optional<Elements> known_elements(const Tensor& tensor);

    /// A new dimension that takes the value of an integer scalar when the model runs. It holds to the end of the
    /// current region. A value outside least..most is an error then.
    Index find_extent(const Tensor& scalar, int64_t least, int64_t most);
    /// The first `count` positions of an axis, where `count` is an integer scalar.
    Tensor trim(const Tensor& tensor, int64_t axis, const Tensor& count);
    /// Throws Error if the two cannot be equal. If they may differ, the model checks them when it runs.
    void require_equal(const Index& a, const Index& b, std::string_view what);

    // The functions that build regions may use any tensor from outside.

    using Arm = std::function<Tensors()>;
    /// Builds just the arm that is taken, if that is known. An arm that throws an Error other than Unsupported while
    /// the other does not is a warning now, and an error if it is taken. The arms' extents may differ.
    Tensors branch(const Tensor& condition, const Arm& then_arm, const Arm& else_arm);
    /// Replaces the values by body(values) for as long as test(values) holds. Their types must stay the same.
    Tensors repeat(const Tensors& values, const std::function<Tensor(const Tensors&)>& test,
                   const std::function<Tensors(const Tensors&)>& body);
    /// Throws Unsupported if a run of a loop's body has changed the shape of a value.
    void require_same_shapes(const Tensors& before, const Tensors& after) const;

    void warn(Diagnostic warning) { model_.warnings.push_back(std::move(warning)); }
    /// Drops what no output needs, such as the arithmetic on shapes.
    Model finish();

private:
    /// A region that is being built, with the inputs that stand for values from outside it.
    struct Scope {
        RegionId region = 0;
        std::map<Value, Value> captured, cloned;
    };
    class Regions;

    NodeId append(Node node);
    Value reach(Value value, size_t depth);
    Value clone(Value value, Scope& scope);
    void erase_region(RegionId region);
    void sweep(RegionId region);

    Model model_;
    std::vector<Scope> scopes_;
    std::unique_ptr<KnownValues> known_;
    size_t values_ = 0;  ///< The operands and results of all nodes so far.
};

}  // namespace Mln::Import
