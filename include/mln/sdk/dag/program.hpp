// What `dag` makes: an immutable list of nodes, which a package can publish or run within a module.
#pragma once

#include <mln/sdk/module.hpp>

#include <map>
#include <variant>

namespace Mln::Sdk::Dag {

struct Definition;

/// The values of a constant, or those that a parameter has in a package without weights.
struct SymbolicInit {
    static SymbolicInit zeros() { return full(0); }
    static SymbolicInit ones() { return full(1); }
    static SymbolicInit full(double value) { return {{value}}; }
    static SymbolicInit from(std::vector<double> values) { return {std::move(values)}; }

    std::vector<double> values;  ///< One for all elements, or one for each in row-major order.
};

/// Describes a tensor, and holds no memory for it.
struct TensorSpec {
    Shape shape;
    DType dtype = DType::Float32;
    std::optional<SymbolicInit> init = {};
};

/// One output of a node.
class GraphValue {
public:
    const std::string& node_id() const { return node_id_; }
    size_t output_index() const { return output_index_; }
    const TensorSpec& spec() const { return spec_; }

private:
    friend struct Definition;

    GraphValue() = default;

    std::string node_id_;
    size_t output_index_ = 0;
    TensorSpec spec_;
    uint32_t program_ = 0;
};

struct GraphNodeDefinition {
    using Attributes = std::map<std::string, std::variant<int64_t, double, std::string, Shape>>;

    std::string id;
    std::string operation;  ///< The name of the builder's function, such as "input" or "add_scalar".
    std::vector<GraphValue> inputs, outputs;
    Attributes attributes;  ///< The function's other arguments.
};

/// Copies share the nodes.
class GraphProgram {
public:
    explicit GraphProgram(std::shared_ptr<const Definition> definition) : definition_(std::move(definition)) {}

    /// Each comes after those that it reads.
    const std::vector<GraphNodeDefinition>& nodes() const;
    const std::vector<GraphValue>& outputs() const;

private:
    friend class ProgramModule;

    std::shared_ptr<const Definition> definition_;
};

/// Runs a program. The ids of its nodes and parameters continue the module's path.
class ProgramModule : public Module {
public:
    explicit ProgramModule(GraphProgram program);

    /// The program's dimensions stand for the extents that these inputs have in their place.
    std::vector<Tensor> forward(const std::vector<Tensor>& inputs, CallSite site = CallSite::here());
    /// For a program with one input and one output.
    Tensor forward(const Tensor& input, CallSite site = CallSite::here());

    std::vector<Specialization> specializations() const override;
    std::vector<Tensor> graph(std::span<const Tensor> inputs) override;

private:
    GraphProgram program_;
};

}  // namespace Mln::Sdk::Dag

namespace Mln::Sdk {

/// Lets PUBLISH take a program.
PublishedObject to_export(const Dag::GraphProgram& program);

}  // namespace Mln::Sdk
