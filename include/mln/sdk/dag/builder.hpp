// Records a program node by node. It only defines: nothing is computed or allocated.
#pragma once

#include <mln/sdk/dag/program.hpp>
#include <mln/sdk/functional/resampling.hpp>

#include <functional>

namespace Mln::Sdk::Dag {

class DagBuilder;

using UpsampleMode = Functional::InterpolationMode;

/// Spells a TensorSpec and its id step by step: `SymbolicTensorBuilder(DType::Float32, "bias").shape({4}).zeros()`.
class SymbolicTensorBuilder {
public:
    explicit SymbolicTensorBuilder(DType dtype = DType::Float32, std::string default_name = {})
        : spec_{{}, dtype}, default_name_(std::move(default_name)) {}

    /// Each of these gives a changed copy, so one builder can start many tensors. Without a shape, it is a scalar.
    [[nodiscard]] SymbolicTensorBuilder shape(Shape extents) const;
    [[nodiscard]] SymbolicTensorBuilder init(SymbolicInit values) const;
    [[nodiscard]] SymbolicTensorBuilder zeros() const { return init(SymbolicInit::zeros()); }
    [[nodiscard]] SymbolicTensorBuilder ones() const { return init(SymbolicInit::ones()); }
    [[nodiscard]] SymbolicTensorBuilder full(double value) const { return init(SymbolicInit::full(value)); }
    [[nodiscard]] SymbolicTensorBuilder from(std::vector<double> values) const {
        return init(SymbolicInit::from(std::move(values)));
    }

    const std::string& default_name() const { return default_name_; }
    operator TensorSpec() const { return spec_; }

private:
    TensorSpec spec_;
    std::string default_name_;
};

/// A piece of a program that can be used many times.
class DagModule {
public:
    virtual ~DagModule() = default;
    virtual std::vector<GraphValue> apply(DagBuilder& builder, const std::vector<GraphValue>& inputs) const = 0;
};

/// A module that a function defines.
class FunctionModule final : public DagModule {
public:
    using Block = std::function<std::vector<GraphValue>(DagBuilder&, const std::vector<GraphValue>&)>;

    explicit FunctionModule(Block block) : block_(std::move(block)) {}
    std::vector<GraphValue> apply(DagBuilder& builder, const std::vector<GraphValue>& inputs) const override {
        return block_(builder, inputs);
    }

private:
    Block block_;
};

inline FunctionModule dag_module(FunctionModule::Block block) {
    return FunctionModule(std::move(block));
}

/// The program that `block` records. If that marks no output, the outputs are those of the last node.
GraphProgram dag(const std::function<void(DagBuilder&)>& block, CallSite site = CallSite::here());

/// Each function adds a node and means what PyTorch's of that name does. Shapes are checked at once.
class DagBuilder {
public:
    /// A node's id. Without one, it is the function's name and the node's position, as in "relu_3".
    using Id = const NameAtSite&;

    explicit DagBuilder(Definition& definition) : definition_(definition) {}
    DagBuilder(const DagBuilder&) = delete;
    DagBuilder& operator=(const DagBuilder&) = delete;

    GraphValue input(Id id, const TensorSpec& spec);
    /// A weight, whose key in the checkpoint follows from its id. Asking for it again gives the same value.
    GraphValue parameter(Id id, const TensorSpec& spec);
    GraphValue constant(Id id, const TensorSpec& spec);
    /// The same three, with the tensor's default name as the id.
    GraphValue input(const SymbolicTensorBuilder& tensor, CallSite site = CallSite::here()) {
        return input({tensor.default_name(), site}, tensor);
    }
    GraphValue parameter(const SymbolicTensorBuilder& tensor, CallSite site = CallSite::here()) {
        return parameter({tensor.default_name(), site}, tensor);
    }
    GraphValue constant(const SymbolicTensorBuilder& tensor, CallSite site = CallSite::here()) {
        return constant({tensor.default_name(), site}, tensor);
    }
    void output(const GraphValue& value, Id name = "");

    /// With an id, the module's nodes and parameters get that and a dot before theirs.
    std::vector<GraphValue> module(const DagModule& module, const std::vector<GraphValue>& inputs, Id id = "");

    /// A node of any operations in Functional. `body` is kept, and called again wherever the program runs.
    using Body = std::function<std::vector<Tensor>(Operations&, const std::vector<Tensor>&)>;
    std::vector<GraphValue> op(const std::string& operation, const std::vector<GraphValue>& inputs, const Body& body,
                               Id id = "");

    // Operands broadcast. A bool counts as 0 or 1, and other types must agree.
    GraphValue add(const GraphValue& a, const GraphValue& b, Id id = "");
    GraphValue subtract(const GraphValue& a, const GraphValue& b, Id id = "");
    GraphValue multiply(const GraphValue& a, const GraphValue& b, Id id = "");
    GraphValue divide(const GraphValue& a, const GraphValue& b, Id id = "");
    GraphValue add_scalar(const GraphValue& a, double b, Id id = "");
    GraphValue sub_scalar(const GraphValue& a, double b, Id id = "");
    GraphValue mul_scalar(const GraphValue& a, double b, Id id = "");
    GraphValue div_scalar(const GraphValue& a, double b, Id id = "");
    GraphValue rsub_scalar(double a, const GraphValue& b, Id id = "");
    GraphValue rdiv_scalar(double a, const GraphValue& b, Id id = "");

    GraphValue abs(const GraphValue& tensor, Id id = "");
    GraphValue sign(const GraphValue& tensor, Id id = "");
    GraphValue sqrt(const GraphValue& tensor, Id id = "");
    GraphValue clamp(const GraphValue& tensor, double least, double most, Id id = "");
    /// These two give bools.
    GraphValue ge(const GraphValue& tensor, double value, Id id = "");
    GraphValue lt(const GraphValue& tensor, double value, Id id = "");

    GraphValue relu(const GraphValue& tensor, Id id = "");
    GraphValue sigmoid(const GraphValue& tensor, Id id = "");
    GraphValue silu(const GraphValue& tensor, Id id = "");
    GraphValue gelu(const GraphValue& tensor, Id id = "");
    GraphValue leaky_relu(const GraphValue& tensor, double negative_slope = 0.01, Id id = "");
    GraphValue elu(const GraphValue& tensor, double alpha = 1, Id id = "");
    GraphValue softmax(const GraphValue& tensor, int64_t dim = -1, Id id = "");
    GraphValue log_softmax(const GraphValue& tensor, int64_t dim = -1, Id id = "");

    // These drop the axis. The variance is that of a sample: it divides by one less than the count.
    GraphValue sum(const GraphValue& tensor, int64_t dim = -1, Id id = "");
    GraphValue mean(const GraphValue& tensor, int64_t dim = -1, Id id = "");
    GraphValue variance(const GraphValue& tensor, int64_t dim = -1, Id id = "");

    GraphValue matmul(const GraphValue& a, const GraphValue& b, Id id = "");
    GraphValue conv1d(const GraphValue& input, const GraphValue& weight, const std::optional<GraphValue>& bias = {},
                      int64_t stride = 1, int64_t padding = 0, int64_t dilation = 1, int64_t groups = 1, Id id = "");
    GraphValue conv2d(const GraphValue& input, const GraphValue& weight, const std::optional<GraphValue>& bias = {},
                      Size2D stride = 1, Size2D padding = 0, Size2D dilation = 1, int64_t groups = 1, Id id = "");
    GraphValue conv3d(const GraphValue& input, const GraphValue& weight, const std::optional<GraphValue>& bias = {},
                      const AxisSizes& stride = 1, const AxisSizes& padding = 0, const AxisSizes& dilation = 1,
                      int64_t groups = 1, Id id = "");
    GraphValue max_pool2d(const GraphValue& input, Size2D kernel_size, Size2D stride = 1, Size2D padding = 0,
                          Id id = "");
    GraphValue avg_pool2d(const GraphValue& input, Size2D kernel_size, Size2D stride = 1, Size2D padding = 0,
                          bool count_include_pad = true, Id id = "");
    GraphValue upsample2d(const GraphValue& input, Size2D scale, UpsampleMode mode = UpsampleMode::Nearest,
                          bool align_corners = false, Id id = "");
    /// With zeros, around the last two axes.
    GraphValue pad2d(const GraphValue& tensor, int64_t left, int64_t right, int64_t top, int64_t bottom, Id id = "");

    /// One extent may be -1.
    GraphValue reshape(const GraphValue& tensor, const Shape& shape, Id id = "");
    GraphValue flatten(const GraphValue& tensor, int64_t start_dim = 0, int64_t end_dim = -1, Id id = "");
    /// Drops the axis if its extent is the number 1.
    GraphValue squeeze(const GraphValue& tensor, int64_t dim = -1, Id id = "");
    GraphValue unsqueeze(const GraphValue& tensor, int64_t dim, Id id = "");
    /// Swaps the last two axes.
    GraphValue transpose(const GraphValue& tensor, Id id = "");
    GraphValue narrow(const GraphValue& tensor, int64_t dim, const Extent& start, const Extent& length, Id id = "");
    GraphValue concat(const std::vector<GraphValue>& tensors, int64_t dim, Id id = "");
    GraphValue unfold(const GraphValue& tensor, int64_t dim, int64_t size, int64_t step, Id id = "");
    GraphValue tril(const GraphValue& tensor, int64_t k = 0, Id id = "");

private:
    Definition& definition_;
};

}  // namespace Mln::Sdk::Dag
