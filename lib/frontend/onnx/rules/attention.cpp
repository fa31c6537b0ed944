// ONNX's own Attention and RotaryEmbedding.
#include <limits>

#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/heads.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

constexpr size_t mask_input = 3, past_key_input = 4, past_value_input = 5, lengths_input = 6;

Tensor by_head(const Call& call, size_t position, const std::string& heads) {
    if (call.input(position).rank() == 3) return split_heads(call.input(position), head_count(call, heads));
    const Tensor x = ranked_input(call, position, 4);
    if (call.has(heads)) call.builder().require_equal(x.extent(1), head_count(call, heads), "its heads and " + heads);
    return x;
}

/// The keys that a short mask does not reach are hidden.
void apply_mask(Attention& attention, Tensor mask) {
    const bool is_boolean = mask.dtype() == DType::Bool;
    if (mask.rank() > 0) {
        Shape missing(mask.rank(), 0);
        missing.back() = mask.builder().ranges().simplify(max(attention.key.extent(2) - mask.extent(-1), 0));
        if (!is_boolean) mask = cast(mask, attention.query.dtype());
        mask = pad(mask, Shape(mask.rank(), 0), missing, is_boolean ? 0 : -std::numeric_limits<double>::infinity());
    }
    is_boolean ? attention.allow(mask) : attention.add_bias(mask);
}

/// Causality, windows and padding. The queries follow the past, or end where the sample's keys do.
void apply_positions(const Call& call, Attention& attention) {
    Builder& builder = call.builder();
    const std::optional<Tensor> lengths = call.optional(lengths_input);
    const Index past = call.optional(past_key_input) ? call.input(past_key_input).extent(2) : 0;
    const int64_t left = call.int_attribute("left_window_size", -1);
    int64_t right = call.int_attribute("right_window_size", -1);
    if (left < -1 || right < -1) fail("its window sizes are {} and {}, but none may be below -1", left, right);
    if (call.flag("is_causal")) right = 0;

    const Tensor keys = attention.key_positions();
    const Tensor queries =
        attention.query_positions(lengths ? *lengths - scalar_of(builder, attention.query.extent(2), lengths->dtype())
                                          : scalar_of(builder, past));
    if (lengths) attention.allow(less(keys, per_sample(*lengths)));
    if (left >= 0) attention.allow(at_most(queries - keys, static_cast<double>(left)));
    if (right == 0 && !lengths)
        attention.causal = past;
    else if (right >= 0)
        attention.allow(at_most(keys - queries, static_cast<double>(right)));
}

/// ONNX 1.21 added the mask before the softcap, and numbered the stages in that order. Later releases swap the two in
/// the same opsets, and a model does not say which it follows.
Attention::Stage wanted_stage(const Call& call, const Attention& attention) {
    const int64_t mode = call.int_attribute("qk_matmul_output_mode", 0);
    if (mode < 0 || mode > 3) fail("its qk_matmul_output_mode is {}, not 0 to 3", mode);
    if (call.opset() >= 25 || mode == 0 || mode == 3) return static_cast<Attention::Stage>(mode);
    if (attention.softcap > 0)
        unsupported("releases of ONNX differ on qk_matmul_output_mode {} with a softcap; use opset 25 or later", mode);
    // Without a softcap, only the older numbering gives a model a reason to ask for mode 1.
    if (mode == 1 && (attention.bias || attention.causal))
        call.builder().warn(
            {fmt::format("the scores of Attention {} include its mask, as qk_matmul_output_mode 1 meant in ONNX 1.21; "
                         "mode 0 leaves it out",
                         quote(call.builder().source.name))});
    return Attention::Stage::Biased;
}

Outputs attend(const Call& call) {
    call.ignore({"softmax_precision", "qk_matmul_output_mode"});  // The softmax is never in less than f32.
    const std::optional<Tensor> past_key = call.optional(past_key_input), past_value = call.optional(past_value_input);
    if (past_key.has_value() != past_value.has_value()) fail("it needs both past_key and past_value, or neither");
    if (past_key && call.optional(lengths_input)) fail("it takes a past or nonpad_kv_seqlen, not both");
    const Tensor query = by_head(call, 0, "q_num_heads"), key = after_past(past_key, by_head(call, 1, "kv_num_heads"));
    const Tensor value = after_past(past_value, by_head(call, 2, "kv_num_heads"));

    Attention attention{query, key, cast(value, query.dtype()), call.real_attribute("scale", 0),
                        call.real_attribute("softcap", 0)};
    if (call.has("scale") && attention.scale == 0) attention.query = query * 0.0;
    if (call.optional(mask_input)) apply_mask(attention, call.input(mask_input));
    apply_positions(call, attention);

    Tensors outputs{call.input(0).rank() == 3 ? merge_heads(attention.output()) : attention.output(), key, value};
    if (call.wants_output(3)) outputs.push_back(attention.scores(wanted_stage(call, attention)));
    return outputs;
}

Tensor rotate(const Call& call) {
    const auto table = [&](size_t position) {
        return call.optional(3) ? gather(ranked_input(call, position, 2), ranked_input(call, 3, 2))
                                : ranked_input(call, position, 3);
    };
    call.ignore({"num_heads"});
    const int64_t heads = call.input(0).rank() == 3 ? head_count(call, "num_heads") : 0;
    const Tensor cosines = table(1), sines = table(2);
    return rotary_embedding(call, heads, cosines, sines);
}

}  // namespace

Rules attention_rules() {
    return {{"Attention", 23, attend, "Before opset 25, no `qk_matmul_output_mode` 1 or 2 with a softcap."},
            {"RotaryEmbedding", 23, rotate}};
}

}  // namespace Mln::Onnx
