// The operations that scale each element by statistics of its neighbours.
#include <mln/sdk/functional.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {

Tensor LogSoftmax::build(Operations& operations, const Tensor& input, int64_t axis) {
    return Emitter::run(operations, "log_softmax", {input}, Opcode::LogSoftmax, {{"axis", axis}});
}

Tensor Softmax::build(Operations& operations, const Tensor& input, int64_t axis) {
    return Emitter::run(operations, "softmax", {input}, Opcode::Softmax, {{"axis", axis}});
}

Tensor LayerNorm::build(Operations& operations, const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias, double epsilon) {
    return Emitter::run(operations, "layer_norm", with_optional({input, weight}, bias), Opcode::LayerNorm,
                        {{"epsilon", epsilon}});
}

Tensor RMSNorm::build(Operations& operations, const Tensor& input, const Tensor& weight, double epsilon) {
    return Emitter::run(operations, "rms_norm", {input, weight}, Opcode::RmsNorm, {{"epsilon", epsilon}});
}

Tensor L2Normalize::build(Operations& operations, const Tensor& input, double epsilon) {
    return Emitter::run(operations, "l2_normalize", {input}, Opcode::L2Normalization, {{"epsilon", epsilon}});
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

Tensor GroupNorm::build(Operations& operations, const Tensor& input, int64_t groups,
                        const std::optional<Tensor>& weight, const std::optional<Tensor>& bias, double epsilon) {
    return Emitter::run(
        operations, "group_norm", with_optional(with_optional({input}, weight), bias), [&](Emitter& emit) {
            const Shape& shape = input.shape();
            if (groups < 1 || input.extent(1) % groups != 0)
                fail("{} channels cannot be in {} groups", shape[1].text(), groups);
            const Tensor rows = emit.reshape(input, {shape[0], groups, size_of(shape, 1, shape.size()) / groups});
            Tensor result =
                emit.main(Opcode::LayerNorm, {rows, emit.full(1, input.dtype(), {1})}, {{"epsilon", epsilon}});
            result = emit.reshape(result, shape);
            if (weight) result = emit.helper(Opcode::Mul, {result, emit.per_channel(*weight, input)});
            return bias ? emit.helper(Opcode::Add, {result, emit.per_channel(*bias, input)}) : result;
        });
}

Tensor InstanceNorm::build(Operations& operations, const Tensor& input, const std::optional<Tensor>& weight,
                           const std::optional<Tensor>& bias, double epsilon) {
    return Emitter::run(
        operations, "instance_norm", with_optional(with_optional({input}, weight), bias), [&](Emitter& emit) {
            const Tensors operands = with_optional({input, weight ? *weight : emit.full(1, input.dtype(), {1})}, bias);
            return emit.main(Opcode::InstanceNorm, operands, {{"epsilon", epsilon}, {"axis", int64_t{1}}});
        });
}

Tensor LocalResponseNorm::build(Operations& operations, const Tensor& input, int64_t size, double alpha, double beta,
                                double k) {
    return Emitter::run(operations, "local_response_norm", {input}, [&](Emitter& emit) {
        if (size < 1) fail("its size must be above 0, not {}", size);
        const Attributes attributes{{"before", size / 2},
                                    {"after", (size - 1) / 2},
                                    {"bias", k},
                                    {"alpha", alpha / static_cast<double>(size)},
                                    {"beta", beta}};
        return emit.channels_first(
            emit.main(Opcode::LocalResponseNormalization, {emit.channels_last(input)}, attributes));
    });
}

}  // namespace Mln::Sdk::Functional
