// Softmax, and the operators that scale by statistics.
#include "frontend/onnx/rules/normalization.hpp"

#include <limits>

#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/elementwise.hpp"
#include "frontend/onnx/rules/matmul.hpp"

namespace Mln::Onnx {
namespace {

/// A scale that changes nothing.
Tensor unit_scale(const Tensor& x) {
    return x.builder().literal(x.dtype(), {1}, {1.0});
}

Tensor mean_square(const Tensor& x, const Integers& axes) {
    return reduce(Opcode::Mean, emit(Opcode::Square, {x}), axes);
}

double epsilon_of(const Call& call) {
    return call.real_attribute("epsilon", 1e-5F);
}

Tensor softmax(Opcode opcode, const Call& call) {
    const Tensor x = call.input(0);
    if (call.opset() >= 13) return emit(opcode, {x}, {{"axis", x.axis(call.int_attribute("axis", -1))}});
    return reshape(emit(opcode, {merged_from(x, call.int_attribute("axis", 1))}), x.shape());
}

Outputs batch_normalization(const Call& call) {
    call.ignore({"is_test"});  // The outputs say the same.
    const Tensor x = widened(call.input(0));
    const bool spatial = call.flag("spatial", true);
    const double momentum = call.real_attribute("momentum", 0.9F);
    const auto parameter = [&](size_t position) {
        const Tensor given = cast(call.input(position), x.dtype());
        return spatial && x.rank() > 1 ? along_axis(given, 1, x.rank()) : given;
    };
    // A product and a sum of constants, which passes fold into the layer before.
    const auto normalized = [&](const Tensor& mean, const Tensor& variance) {
        const Tensor factor = parameter(1) / emit(Opcode::Sqrt, {variance + epsilon_of(call)});
        const Tensor shift = parameter(2) - mean * factor;
        return cast(x * factor + shift, call.input(0).dtype());
    };
    const bool training =
        call.opset() >= 14 ? call.flag("training_mode") : call.wants_output(1) || call.wants_output(2);
    if (call.wants_output(3) || call.wants_output(4)) unsupported("it saves statistics for gradients");
    if (!training) return normalized(parameter(3), parameter(4));

    Integers axes = spatial ? axes_from(x, 2) : Integers{};
    axes.insert(axes.begin(), 0);
    const Tensor mean = reduce(Opcode::Mean, x, axes), variance = mean_square(x - mean, axes);
    const auto running = [&](size_t position, const Tensor& current) {
        const Tensor old = call.input(position);
        return cast(reshape(parameter(position) * momentum + current * (1 - momentum), old.shape()), old.dtype());
    };
    return {normalized(mean, variance), running(3, mean), running(4, variance)};
}

Tensor instance_normalization(const Call& call) {
    const Tensor x = call.input(0);
    // Exporters write a group norm as one of rank 3 between reshapes, where no transposes could cancel.
    const int64_t channel = x.rank() > 3 ? -1 : 1;
    const Tensor normalized = emit(Opcode::InstanceNorm, {move_axis(x, 1, channel), call.input(1), call.input(2)},
                                   {{"epsilon", epsilon_of(call)}, {"axis", channel}});
    return move_axis(normalized, channel, 1);
}

Tensor group_normalization(const Call& call) {
    call.ignore({"stash_type"});
    const Tensor x = call.input(0);
    const int64_t groups = call.int_attribute("num_groups");
    Tensor y = normalized_groups(widened(x), 1, groups, epsilon_of(call));
    // At first, scale and bias were for groups and not for channels.
    if (call.opset() < 21) y = reshape(y, {x.extent(0), groups, merged_from(x, 1).extent(1) / groups});
    const auto parameter = [&](size_t position) { return along_axis(widened(call.input(position)), 1, y.rank()); };
    return cast(reshape(plus_broadcast(y * parameter(1), parameter(2)), x.shape()), x.dtype());
}

Outputs row_normalization(Opcode opcode, const Call& call) {
    const RowNorm norm{opcode, call.input(0), epsilon_of(call), call.int_attribute("axis", -1)};
    const DType stash = dtype_of(call.int_attribute("stash_type", 1));
    const bool centres = opcode == Opcode::LayerNorm;
    Tensors outputs{norm.output(call.input(1), centres ? call.optional(2) : std::nullopt)};
    if (call.output_count() > 1 && centres) outputs.push_back(cast(norm.mean(), stash));
    if (call.output_count() > 1) outputs.push_back(cast(norm.gain(), stash));
    return outputs;
}

Tensor lp_normalization(const Call& call) {
    const Tensor x = widened(call.input(0));
    const Integers axes{call.int_attribute("axis", -1)};
    const int64_t order = call.int_attribute("p", 2);
    if (order != 1 && order != 2) fail("its p is {}, not 1 or 2", order);
    // With its largest element near 1, a row's squares neither overflow nor vanish. A row of zeros stays one.
    const double tiny =
        x.dtype() == DType::Float64 ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
    const Tensor scaled = x / clamp(reduce(Opcode::ReduceMax, emit(Opcode::Abs, {x}), axes), tiny, 1 / tiny);
    const Tensor sum = reduce(Opcode::Sum, emit(order == 1 ? Opcode::Abs : Opcode::Square, {scaled}), axes);
    return cast(scaled / maximum(order == 1 ? sum : emit(Opcode::Sqrt, {sum}), tiny), call.input(0).dtype());
}

Tensor mean_variance_normalization(const Call& call) {
    const Tensor x = widened(call.input(0));
    const Integers axes = listed_axes(x, call.has("axes") ? call.ints_attribute("axes") : Integers{0, 2, 3});
    const Tensor centred = x - reduce(Opcode::Mean, x, axes);
    const Tensor deviation = emit(Opcode::Sqrt, {mean_square(centred, axes)});
    return cast(centred / (deviation + call.real_attribute("epsilon", 1e-9F)), call.input(0).dtype());
}

Tensor local_response_normalization(const Call& call) {
    const int64_t size = call.int_attribute("size");
    if (size < 1) fail("its size is {}", size);
    const Attributes attributes{{"before", (size - 1) / 2},
                                {"after", size / 2},
                                {"bias", call.real_attribute("bias", 1)},
                                {"alpha", call.real_attribute("alpha", 1e-4F) / static_cast<double>(size)},
                                {"beta", call.real_attribute("beta", 0.75)}};
    return move_axis(emit(Opcode::LocalResponseNormalization, {move_axis(call.input(0), 1, -1)}, attributes), -1, 1);
}

}  // namespace

Tensor RowNorm::output(const Tensor& scale, const std::optional<Tensor>& bias) const {
    const Shape row(input.shape().begin() + input.axis(axis), input.shape().end());
    const auto is_one_row = [&](const Tensor& each) { return each.shape() == row && each.dtype() == input.dtype(); };
    const Attributes attributes{{"epsilon", epsilon}};
    if (is_one_row(scale) && (!bias || is_one_row(*bias))) {
        std::vector<Operand> operands{merged_from(input, axis), merged_from(scale, 0)};
        if (bias) operands.emplace_back(merged_from(*bias, 0));
        return reshape(emit(opcode, operands, attributes), input.shape());
    }
    const Tensor rows = merged_from(widened(input), axis);
    const Tensor scaled =
        reshape(emit(opcode, {rows, unit_scale(rows)}, attributes), input.shape()) * cast(scale, rows.dtype());
    return cast(bias ? plus_broadcast(scaled, cast(*bias, rows.dtype())) : scaled, scale.dtype());
}

Tensor RowNorm::mean() const {
    const Tensor means = reduce(Opcode::Mean, widened(input), axes_from(input, input.axis(axis)));
    return opcode == Opcode::LayerNorm ? means : filled(number_like(means, 0), means.shape());
}

Tensor RowNorm::gain() const {
    return emit(Opcode::Rsqrt, {mean_square(widened(input) - mean(), axes_from(input, input.axis(axis))) + epsilon});
}

Tensor normalized_groups(const Tensor& x, int64_t axis, int64_t groups, double epsilon) {
    const Shape& shape = x.shape();
    const int64_t channel = x.axis(axis);
    if (channel == 0) fail("its input {} has no channels", text_of(shape));
    if (groups < 1) fail("it has {} groups", groups);
    const Index members = shape[channel] / groups;
    x.builder().require_equal(members * groups, shape[channel], "the channels of whole groups and of its input");
    const Shape grouped{shape[0], product(std::span(shape).subspan(1, channel - 1)), groups,
                        members * product(std::span(shape).subspan(channel + 1))};
    const Tensor rows = reshape(x, grouped);
    if (grouped[1] == 1) return reshape(emit(Opcode::LayerNorm, {rows, unit_scale(x)}, {{"epsilon", epsilon}}), shape);
    return reshape(emit(Opcode::InstanceNorm, {rows, unit_scale(x)}, {{"epsilon", epsilon}, {"axis", int64_t{2}}}),
                   shape);
}

Rules normalization_rules() {
    return {
        {"Softmax", 1, std::bind_front(softmax, Opcode::Softmax)},
        {"LogSoftmax", 1, std::bind_front(softmax, Opcode::LogSoftmax)},
        {"BatchNormalization", 6, batch_normalization, "No outputs `saved_mean` and `saved_var`."},
        {"InstanceNormalization", 1, instance_normalization},
        {"GroupNormalization", 18, group_normalization},
        // ONNX Runtime had these two in ONNX's domain before ONNX had them.
        {"LayerNormalization", 1, std::bind_front(row_normalization, Opcode::LayerNorm)},
        {"SimplifiedLayerNormalization", 1, std::bind_front(row_normalization, Opcode::RmsNorm)},
        {"RMSNormalization", 23, std::bind_front(row_normalization, Opcode::RmsNorm)},
        {"LpNormalization", 1, lp_normalization},
        {"MeanVarianceNormalization", 9, mean_variance_normalization},
        {"LRN", 1, local_response_normalization},
    };
}

}  // namespace Mln::Onnx
