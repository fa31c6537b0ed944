// The operations on images. Users see NCHW and the opcodes take NHWC; the compiler removes the transposes between.
#include <mln/sdk/functional.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

Tensor channels_last(Emitter& emit, const Tensor& tensor) {
    if (tensor.shape().size() != 4) fail("{} must have four axes", text_of(tensor));
    return emit.helper(Opcode::Transpose, {tensor}, {{"permutation", Mln::Shape{0, 2, 3, 1}}});
}

Tensor channels_first(Emitter& emit, const Tensor& tensor) {
    return emit.helper(Opcode::Transpose, {tensor}, {{"permutation", Mln::Shape{0, 3, 1, 2}}});
}

Mln::Shape pair(Size2D size) {
    return {size.height, size.width};
}

Mln::Shape all_sides(Size2D padding) {
    return {padding.height, padding.width, padding.height, padding.width};
}

Tensor pool(Operations& operations, std::string_view kind, Opcode opcode, const Tensor& input,
            const PoolOptions& options) {
    Attributes attributes{{"window", pair(options.kernel)},
                          {"strides", pair(options.stride.value_or(options.kernel))},
                          {"padding", all_sides(options.padding)}};
    if (opcode == Opcode::AveragePool2D) attributes["count_padding"] = int64_t{options.count_padding};
    return Emitter::run(operations, kind, {input}, [&](Emitter& emit) {
        return channels_first(emit, emit.main(opcode, {channels_last(emit, input)}, attributes));
    });
}

}  // namespace

Tensor Conv2D::build(Operations& operations, const Tensor& input, const Tensor& weight, const Options& options) {
    return build(operations, input, weight, std::nullopt, options);
}

Tensor Conv2D::build(Operations& operations, const Tensor& input, const Tensor& weight,
                     const std::optional<Tensor>& bias, const Options& options) {
    const Attributes attributes{{"strides", pair(options.stride)},
                                {"dilations", pair(options.dilation)},
                                {"padding", all_sides(options.padding)}};
    return Emitter::run(operations, "conv2d", with_optional({input, weight}, bias), [&](Emitter& emit) {
        const Tensors operands = with_optional({channels_last(emit, input), channels_last(emit, weight)}, bias);
        return channels_first(emit, emit.main(Opcode::Conv2D, operands, attributes));
    });
}

Tensor MaxPool2D::build(Operations& operations, const Tensor& input, const Options& options) {
    return pool(operations, "max_pool2d", Opcode::MaxPool2D, input, options);
}

Tensor AveragePool2D::build(Operations& operations, const Tensor& input, const Options& options) {
    return pool(operations, "average_pool2d", Opcode::AveragePool2D, input, options);
}

Tensor BatchNorm::build(Operations& operations, const Tensor& input, const Tensor& mean, const Tensor& variance,
                        const Tensor& weight, const Tensor& bias, double epsilon) {
    return Emitter::run(operations, "batch_norm", {input, mean, variance, weight, bias}, [&](Emitter& emit) {
        const Extent channels = input.extent(1);
        for (const Tensor& each : {mean, variance, weight, bias})
            if (each.shape() != Shape{channels})
                fail("the input has {} channels, so its statistics cannot be {}", channels.text(), text_of(each));
        const Tensor padded = emit.helper(Opcode::Add, {variance, emit.scalar(epsilon, variance.dtype())});
        const Tensor scale = emit.helper(Opcode::Div, {weight, emit.helper(Opcode::Sqrt, {padded})});
        const Tensor shift = emit.helper(Opcode::Sub, {bias, emit.helper(Opcode::Mul, {mean, scale})});

        Shape per_channel(input.shape().size() - 1, 1);
        per_channel.front() = channels;
        const Attributes reshape{{"shape", emit.indices(per_channel)}};
        const Tensor scaled = emit.helper(Opcode::Mul, {input, emit.helper(Opcode::Reshape, {scale}, reshape)});
        return emit.main(Opcode::Add, {scaled, emit.helper(Opcode::Reshape, {shift}, reshape)});
    });
}

}  // namespace Mln::Sdk::Functional
