// The activations and norms that ONNX Runtime's optimiser leaves in the models that it saves.
#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/matmul.hpp"
#include "frontend/onnx/rules/normalization.hpp"
#include "frontend/onnx/rules/quantization.hpp"

namespace Mln::Onnx {
namespace {

constexpr float usual_epsilon = 1e-12F;

Tensor gelu(int64_t approximate, const Call& call) {
    const Tensor x = call.optional(1) ? plus_broadcast(call.input(0), call.input(1)) : call.input(0);
    return emit(Opcode::Gelu, {x}, {{"approximate", approximate}});
}

Tensor quick_gelu(const Call& call) {
    const Tensor x = widened(call.input(0));
    return cast(x * emit(Opcode::Logistic, {x * call.real_attribute("alpha", 1.702F)}), call.input(0).dtype());
}

Outputs skip_normalization(Opcode opcode, const Call& call) {
    const bool centres = opcode == Opcode::LayerNorm;
    const std::optional<Tensor> bias = call.optional(centres ? 4 : 3);
    // The bias goes first, so that it may fold into the layer that gives the input.
    const Tensor sum = plus_broadcast(bias ? plus_broadcast(call.input(0), *bias) : call.input(0), call.input(1));
    const RowNorm norm{opcode, sum, call.real_attribute("epsilon", usual_epsilon)};
    const Tensor output = norm.output(call.input(2), centres ? call.optional(3) : std::nullopt);
    if (call.output_count() == 1) return output;
    return {output, norm.mean(), norm.gain(), sum};
}

/// The real numbers that some of the values of an input, at that position, stand for.
using Decoder = std::function<Tensor(const Tensor& values, size_t position)>;

Outputs normalized_embeddings(const Call& call, const std::optional<Tensor>& positions, const Decoder& real) {
    const Tensor words = call.input(0);
    if (words.rank() != 2) fail("its input_ids have the shape {}, not [batch, sequence]", text_of(words.shape()));
    const auto rows = [&](size_t table, const Tensor& ids) { return real(gather(call.input(table), ids), table); };
    Tensor sum = rows(2, words);
    sum = plus_broadcast(sum, rows(3, positions ? *positions : iota(call.builder(), words.extent(1))));
    if (call.optional(1)) sum = plus_broadcast(sum, rows(4, call.input(1)));

    const RowNorm norm{Opcode::LayerNorm, sum, call.real_attribute("epsilon", usual_epsilon)};
    const Tensor mask = call.optional(7) ? call.input(7) : filled(number_like(words, 0), words.shape());
    const Tensor lengths = reduce(Opcode::Sum, cast(equal(mask, 1.0), DType::Int32), {1}, false);
    const Tensor gamma = real(call.input(5), 5), beta = real(call.input(6), 6);
    return {norm.output(gamma, beta), lengths, sum};
}

Outputs embed_layer_normalization(const Call& call) {
    call.ignore({"mask_index_type"});
    return normalized_embeddings(call, call.optional(8), [](const Tensor& values, size_t) { return values; });
}

/// The scales of inputs 2 to 6 start at 8, and their zero points at 13.
Outputs quantized_embed_layer_normalization(const Call& call) {
    return normalized_embeddings(call, std::nullopt, [&](const Tensor& codes, size_t position) {
        return dequantize(codes, {reshape(call.input(position + 6), {}), reshape(call.input(position + 11), {})});
    });
}

Tensor group_norm(const Call& call) {
    const Tensor x = widened(call.input(0));
    const int64_t axis = call.flag("channels_last", true) ? -1 : 1;
    const auto parameter = [&](size_t position) {
        return along_axis(cast(call.input(position), x.dtype()), axis, x.rank());
    };
    const Tensor normalized =
        normalized_groups(x, axis, call.int_attribute("groups"), call.real_attribute("epsilon", 1e-5F));
    const Tensor scaled = normalized * parameter(1), y = plus_broadcast(scaled, parameter(2));
    return cast(call.flag("activation") ? y * emit(Opcode::Logistic, {y}) : y, call.input(0).dtype());
}

}  // namespace

Rules fused_rules() {
    return {
        {"com.microsoft.Gelu", 1, std::bind_front(gelu, 0)},
        {"com.microsoft.BiasGelu", 1, std::bind_front(gelu, 0)},
        {"com.microsoft.FastGelu", 1, std::bind_front(gelu, 1)},
        {"com.microsoft.QuickGelu", 1, quick_gelu},
        {"com.microsoft.SkipLayerNormalization", 1, std::bind_front(skip_normalization, Opcode::LayerNorm)},
        {"com.microsoft.SkipSimplifiedLayerNormalization", 1, std::bind_front(skip_normalization, Opcode::RmsNorm)},
        {"com.microsoft.EmbedLayerNormalization", 1, embed_layer_normalization},
        {"com.microsoft.QEmbedLayerNormalization", 1, quantized_embed_layer_normalization},
        {"com.microsoft.GroupNorm", 1, group_norm},
    };
}

}  // namespace Mln::Onnx
