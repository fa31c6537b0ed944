// The DAG builder's functions. Each records which operation of Functional it stands for.
#include <mln/sdk/dag/builder.hpp>
#include <mln/sdk/functional.hpp>

#include "sdk/dag_definition.hpp"

namespace Mln::Sdk::Dag {
namespace {

namespace F = Functional;

Shape listed(Size2D size) {
    return {size.height, size.width};
}

Shape listed(const AxisSizes& sizes) {
    return {sizes.values.begin(), sizes.values.end()};
}

/// The operation, on the node's only operand and then these arguments.
template <typename Operation, typename... Arguments>
auto on_first(const Arguments&... arguments) {
    return [=](const Call& call) { return call.operations.insert<Operation>(call.operands[0], arguments...); };
}

/// An operand, with bools as 0 and 1 in the type of the node's other operand, or else in f32.
Tensor as_numbers(const Call& call, size_t position) {
    const Tensor& operand = call.operands[position];
    if (operand.dtype() != DType::Bool) return operand;
    const DType other = call.operands[call.operands.size() - 1 - position].dtype();
    return call.operations.insert<F::Cast>(operand, other == DType::Bool ? DType::Float32 : other);
}

template <typename Operation>
Tensor arithmetic(const Call& call) {
    const Tensor left = as_numbers(call, 0), right = as_numbers(call, 1);
    return call.operations.insert<Operation>(left, right);
}

template <typename Operation>
auto number_right(double number) {
    return [=](const Call& call) { return call.operations.insert<Operation>(as_numbers(call, 0), number); };
}

template <typename Operation>
auto number_left(double number) {
    return [=](const Call& call) { return call.operations.insert<Operation>(number, as_numbers(call, 0)); };
}

template <typename Operation>
GraphValue convolve(Definition& definition, const NameAtSite& id, const char* name, const GraphValue& input,
                    const GraphValue& weight, const std::optional<GraphValue>& bias,
                    const typename Operation::Options& options, int64_t groups) {
    const auto recipe = [=](const Call& call) {
        const Tensor &image = call.operands[0], &filters = call.operands[1];
        // The operation takes its groups from the shapes, so it would accept any other count.
        if (image.extent(1) != filters.extent(1) * groups)
            fail("{}: {} in {} group(s) does not fit the channels of {}", Access::owner_of(call.operations).path(),
                 text_of(filters), groups, text_of(image));
        const std::optional<Tensor> added = call.operands.size() > 2 ? std::optional(call.operands[2]) : std::nullopt;
        return call.operations.insert<Operation>(image, filters, added, options);
    };
    std::vector<GraphValue> inputs{input, weight};
    if (bias) inputs.push_back(*bias);
    return definition.add(id, name, inputs, recipe,
                          {{"stride", listed(options.stride)},
                           {"padding", listed(options.padding)},
                           {"dilation", listed(options.dilation)},
                           {"groups", groups}});
}

}  // namespace

GraphValue DagBuilder::add(const GraphValue& a, const GraphValue& b, Id id) {
    return definition_.add(id, "add", {a, b}, arithmetic<F::Add>);
}

GraphValue DagBuilder::subtract(const GraphValue& a, const GraphValue& b, Id id) {
    return definition_.add(id, "subtract", {a, b}, arithmetic<F::Subtract>);
}

GraphValue DagBuilder::multiply(const GraphValue& a, const GraphValue& b, Id id) {
    return definition_.add(id, "multiply", {a, b}, arithmetic<F::Multiply>);
}

GraphValue DagBuilder::divide(const GraphValue& a, const GraphValue& b, Id id) {
    return definition_.add(id, "divide", {a, b}, arithmetic<F::Divide>);
}

GraphValue DagBuilder::add_scalar(const GraphValue& a, double b, Id id) {
    return definition_.add(id, "add_scalar", {a}, number_right<F::Add>(b), {{"number", b}});
}

GraphValue DagBuilder::sub_scalar(const GraphValue& a, double b, Id id) {
    return definition_.add(id, "sub_scalar", {a}, number_right<F::Subtract>(b), {{"number", b}});
}

GraphValue DagBuilder::mul_scalar(const GraphValue& a, double b, Id id) {
    return definition_.add(id, "mul_scalar", {a}, number_right<F::Multiply>(b), {{"number", b}});
}

GraphValue DagBuilder::div_scalar(const GraphValue& a, double b, Id id) {
    return definition_.add(id, "div_scalar", {a}, number_right<F::Divide>(b), {{"number", b}});
}

GraphValue DagBuilder::rsub_scalar(double a, const GraphValue& b, Id id) {
    return definition_.add(id, "rsub_scalar", {b}, number_left<F::Subtract>(a), {{"number", a}});
}

GraphValue DagBuilder::rdiv_scalar(double a, const GraphValue& b, Id id) {
    return definition_.add(id, "rdiv_scalar", {b}, number_left<F::Divide>(a), {{"number", a}});
}

GraphValue DagBuilder::abs(const GraphValue& tensor, Id id) {
    return definition_.add(id, "abs", {tensor}, on_first<F::Abs>());
}

GraphValue DagBuilder::sign(const GraphValue& tensor, Id id) {
    return definition_.add(id, "sign", {tensor}, on_first<F::Sign>());
}

GraphValue DagBuilder::sqrt(const GraphValue& tensor, Id id) {
    return definition_.add(id, "sqrt", {tensor}, on_first<F::Sqrt>());
}

GraphValue DagBuilder::clamp(const GraphValue& tensor, double least, double most, Id id) {
    return definition_.add(id, "clamp", {tensor}, on_first<F::Clamp>(least, most), {{"least", least}, {"most", most}});
}

GraphValue DagBuilder::ge(const GraphValue& tensor, double value, Id id) {
    return definition_.add(id, "ge", {tensor}, on_first<F::GreaterEqual>(value), {{"value", value}});
}

GraphValue DagBuilder::lt(const GraphValue& tensor, double value, Id id) {
    return definition_.add(id, "lt", {tensor}, on_first<F::Less>(value), {{"value", value}});
}

GraphValue DagBuilder::relu(const GraphValue& tensor, Id id) {
    return definition_.add(id, "relu", {tensor}, on_first<F::ReLU>());
}

GraphValue DagBuilder::sigmoid(const GraphValue& tensor, Id id) {
    return definition_.add(id, "sigmoid", {tensor}, on_first<F::Sigmoid>());
}

GraphValue DagBuilder::silu(const GraphValue& tensor, Id id) {
    return definition_.add(id, "silu", {tensor}, on_first<F::SiLU>());
}

GraphValue DagBuilder::gelu(const GraphValue& tensor, Id id) {
    return definition_.add(id, "gelu", {tensor}, on_first<F::GELU>());
}

GraphValue DagBuilder::leaky_relu(const GraphValue& tensor, double negative_slope, Id id) {
    return definition_.add(id, "leaky_relu", {tensor}, on_first<F::LeakyReLU>(negative_slope),
                           {{"negative_slope", negative_slope}});
}

GraphValue DagBuilder::elu(const GraphValue& tensor, double alpha, Id id) {
    return definition_.add(id, "elu", {tensor}, on_first<F::ELU>(alpha), {{"alpha", alpha}});
}

GraphValue DagBuilder::softmax(const GraphValue& tensor, int64_t dim, Id id) {
    return definition_.add(id, "softmax", {tensor}, on_first<F::Softmax>(dim), {{"dim", dim}});
}

GraphValue DagBuilder::log_softmax(const GraphValue& tensor, int64_t dim, Id id) {
    return definition_.add(id, "log_softmax", {tensor}, on_first<F::LogSoftmax>(dim), {{"dim", dim}});
}

GraphValue DagBuilder::sum(const GraphValue& tensor, int64_t dim, Id id) {
    return definition_.add(id, "sum", {tensor}, on_first<F::Sum>(ReductionOptions{.axes = {dim}}), {{"dim", dim}});
}

GraphValue DagBuilder::mean(const GraphValue& tensor, int64_t dim, Id id) {
    return definition_.add(id, "mean", {tensor}, on_first<F::Mean>(ReductionOptions{.axes = {dim}}), {{"dim", dim}});
}

GraphValue DagBuilder::variance(const GraphValue& tensor, int64_t dim, Id id) {
    return definition_.add(id, "variance", {tensor}, on_first<F::Variance>(F::VarianceOptions{.axes = {dim}}),
                           {{"dim", dim}});
}

GraphValue DagBuilder::matmul(const GraphValue& a, const GraphValue& b, Id id) {
    const auto recipe = [](const Call& call) {
        return call.operations.insert<F::MatMul>(call.operands[0], call.operands[1]);
    };
    return definition_.add(id, "matmul", {a, b}, recipe);
}

GraphValue DagBuilder::conv1d(const GraphValue& input, const GraphValue& weight, const std::optional<GraphValue>& bias,
                              int64_t stride, int64_t padding, int64_t dilation, int64_t groups, Id id) {
    return convolve<F::Conv1D>(definition_, id, "conv1d", input, weight, bias, {stride, padding, dilation}, groups);
}

GraphValue DagBuilder::conv2d(const GraphValue& input, const GraphValue& weight, const std::optional<GraphValue>& bias,
                              Size2D stride, Size2D padding, Size2D dilation, int64_t groups, Id id) {
    return convolve<F::Conv2D>(definition_, id, "conv2d", input, weight, bias, {stride, padding, dilation}, groups);
}

GraphValue DagBuilder::conv3d(const GraphValue& input, const GraphValue& weight, const std::optional<GraphValue>& bias,
                              const AxisSizes& stride, const AxisSizes& padding, const AxisSizes& dilation,
                              int64_t groups, Id id) {
    return convolve<F::Conv3D>(definition_, id, "conv3d", input, weight, bias, {stride, padding, dilation}, groups);
}

GraphValue DagBuilder::max_pool2d(const GraphValue& input, Size2D kernel_size, Size2D stride, Size2D padding, Id id) {
    return definition_.add(
        id, "max_pool2d", {input}, on_first<F::MaxPool2D>(PoolOptions{kernel_size, stride, padding}),
        {{"kernel_size", listed(kernel_size)}, {"stride", listed(stride)}, {"padding", listed(padding)}});
}

GraphValue DagBuilder::avg_pool2d(const GraphValue& input, Size2D kernel_size, Size2D stride, Size2D padding,
                                  bool count_include_pad, Id id) {
    return definition_.add(id, "avg_pool2d", {input},
                           on_first<F::AveragePool2D>(PoolOptions{kernel_size, stride, padding, count_include_pad}),
                           {{"kernel_size", listed(kernel_size)},
                            {"stride", listed(stride)},
                            {"padding", listed(padding)},
                            {"count_include_pad", int64_t{count_include_pad}}});
}

GraphValue DagBuilder::upsample2d(const GraphValue& input, Size2D scale, UpsampleMode mode, bool align_corners, Id id) {
    return definition_.add(
        id, "upsample2d", {input},
        on_first<F::Interpolate>(F::InterpolateOptions{.scale = scale, .mode = mode, .align_corners = align_corners}),
        {{"scale", listed(scale)},
         {"mode", mode == UpsampleMode::Nearest ? "nearest" : "bilinear"},
         {"align_corners", int64_t{align_corners}}});
}

GraphValue DagBuilder::pad2d(const GraphValue& tensor, int64_t left, int64_t right, int64_t top, int64_t bottom,
                             Id id) {
    const Shape sides{left, right, top, bottom};
    return definition_.add(id, "pad2d", {tensor}, on_first<F::Pad>(F::PadOptions{sides}), {{"sides", sides}});
}

GraphValue DagBuilder::reshape(const GraphValue& tensor, const Shape& shape, Id id) {
    const auto recipe = [=](const Call& call) {
        return call.operations.insert<F::Reshape>(call.operands[0], call.actual(shape));
    };
    return definition_.add(id, "reshape", {tensor}, recipe, {{"shape", shape}});
}

GraphValue DagBuilder::flatten(const GraphValue& tensor, int64_t start_dim, int64_t end_dim, Id id) {
    return definition_.add(id, "flatten", {tensor}, on_first<F::Flatten>(start_dim, end_dim),
                           {{"start_dim", start_dim}, {"end_dim", end_dim}});
}

GraphValue DagBuilder::squeeze(const GraphValue& tensor, int64_t dim, Id id) {
    // The program's own extent decides, so that a dimension that later turns out to be 1 keeps its axis.
    const auto recipe = [dim, declared = Tensor(tensor.spec().dtype, tensor.spec().shape)](const Call& call) {
        const Tensor& operand = call.operands[0];
        return declared.extent(dim) == 1 ? call.operations.insert<F::Squeeze>(operand, dim) : operand;
    };
    return definition_.add(id, "squeeze", {tensor}, recipe, {{"dim", dim}});
}

GraphValue DagBuilder::unsqueeze(const GraphValue& tensor, int64_t dim, Id id) {
    return definition_.add(id, "unsqueeze", {tensor}, on_first<F::Unsqueeze>(dim), {{"dim", dim}});
}

GraphValue DagBuilder::transpose(const GraphValue& tensor, Id id) {
    return definition_.add(id, "transpose", {tensor}, on_first<F::Transpose>(-2, -1));
}

GraphValue DagBuilder::narrow(const GraphValue& tensor, int64_t dim, const Extent& start, const Extent& length, Id id) {
    const Shape range{start, length};
    const auto recipe = [=](const Call& call) {
        const Shape actual = call.actual(range);
        return call.operations.insert<F::Slice>(call.operands[0], dim, actual[0], actual[1]);
    };
    return definition_.add(id, "narrow", {tensor}, recipe, {{"dim", dim}, {"range", range}});
}

GraphValue DagBuilder::concat(const std::vector<GraphValue>& tensors, int64_t dim, Id id) {
    const auto recipe = [=](const Call& call) { return call.operations.insert<F::Concat>(call.operands, dim); };
    return definition_.add(id, "concat", tensors, recipe, {{"dim", dim}});
}

GraphValue DagBuilder::unfold(const GraphValue& tensor, int64_t dim, int64_t size, int64_t step, Id id) {
    return definition_.add(id, "unfold", {tensor}, on_first<F::Unfold>(dim, size, step),
                           {{"dim", dim}, {"size", size}, {"step", step}});
}

GraphValue DagBuilder::tril(const GraphValue& tensor, int64_t k, Id id) {
    return definition_.add(id, "tril", {tensor}, on_first<F::Tril>(k), {{"k", k}});
}

}  // namespace Mln::Sdk::Dag
