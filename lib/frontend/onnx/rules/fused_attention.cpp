// ONNX Runtime's attention operators.
#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/heads.hpp"
#include "frontend/onnx/rules/matmul.hpp"

namespace Mln::Onnx {
namespace {

void refuse_inputs_from(const Call& call, size_t first, std::string_view feature) {
    for (size_t position = first; position < call.input_count(); ++position)
        if (call.optional(position)) unsupported("its input {} is for {}", position, feature);
}

/// Which keys count. The mask has a flag for each, or a length for each sample, or ends and then starts.
Tensor unpadded(const Attention& attention, const Tensor& mask) {
    if (mask.rank() == 2) return unsqueeze(less(0.0, mask), {1, 2});
    if (mask.rank() == 3) return unsqueeze(less(0.0, mask), {1});
    if (mask.rank() != 1) unsupported("its mask has {} axes", mask.rank());
    const Index batch = attention.query.extent(0);
    const Tensor keys = attention.key_positions();
    if (mask.extent(0) == 3 * batch + 2) unsupported("its mask holds the offsets of packed sequences");
    if (mask.extent(0) != 2 * batch) return less(keys, per_sample(mask));
    const Tensor before_end = less(keys, per_sample(slice(mask, 0, 0, batch)));
    return emit(Opcode::LogicalAnd, {before_end, at_most(per_sample(slice(mask, 0, batch, batch)), keys)});
}

/// What Attention, QAttention and MultiHeadAttention take beside their projections.
struct Context {
    std::optional<Tensor> mask, bias, past_key, past_value;
};

/// Gives the output, and the present keys and values.
Tensors attend(const Call& call, const Tensors& heads, const Context& context) {
    Attention attention{heads[0], after_past(context.past_key, heads[1]), after_past(context.past_value, heads[2]),
                        call.real_attribute("scale", 0)};
    const double penalty = call.real_attribute("mask_filter_value", -10000);
    if (context.mask) attention.add_bias(select(unpadded(attention, *context.mask), number_like(heads[0], 0), penalty));
    if (context.bias) attention.add_bias(*context.bias);
    if (call.flag("unidirectional")) {
        call.builder().require_equal(heads[0].extent(2), heads[1].extent(2), "the counts of queries and of new keys");
        attention.causal = context.past_key ? context.past_key->extent(2) : 0;
    }
    return {merge_heads(attention.output()), attention.key, attention.value};
}

/// For the operators whose past and present hold keys and values in one tensor.
Outputs attend_to_self(const Call& call, const Tensors& projections, Context context, size_t past_input) {
    if (call.flag("do_rotary")) unsupported("it rotates its own projections");
    if (call.flag("past_present_share_buffer")) unsupported("its past and present share a buffer");
    if (call.optional(past_input)) {
        const Tensor past = ranked_input(call, past_input, 5);
        context.past_key = at_position(past, 0, 0), context.past_value = at_position(past, 0, 1);
    }
    Tensors heads;
    for (const Tensor& projection : projections)
        heads.push_back(split_heads(projection, head_count(call, "num_heads")));
    const Tensors results = attend(call, heads, context);
    if (!call.wants_output(1)) return results[0];
    return {results[0], concatenate({unsqueeze(results[1], {0}), unsqueeze(results[2], {0})}, 0)};
}

Outputs self_attention(const Call& call) {
    call.ignore({"rotary_embedding_dim"});
    const Tensor weights = ranked_input(call, 1, 2);
    Shape sizes = as_shape(call.ints_attribute("qkv_hidden_sizes"));
    if (sizes.empty()) sizes.assign(3, weights.extent(1) / 3);
    if (sizes.size() != 3) fail("its qkv_hidden_sizes are {}, not three sizes", text_of(sizes));
    // Three products, as slices of one would each be copied.
    Tensors projections;
    for (const Tensor& matrix : parts_along(weights, -1, sizes)) projections.push_back(matmul(call.input(0), matrix));
    if (call.optional(2)) {
        const Tensors biases = parts_along(call.input(2), -1, sizes);
        for (size_t i = 0; i < biases.size(); ++i) projections[i] = plus_broadcast(projections[i], biases[i]);
    }
    return attend_to_self(call, projections, {call.optional(3), call.optional(5)}, 4);
}

Outputs quantized_self_attention(const Call& call) {
    const Tensor packed = dequantized_matmul({call.input(0), call.optional(6)}, {call.input(1), call.optional(7)},
                                             call.input(3) * call.input(4), call.input(2));
    return attend_to_self(call, parts_along(packed, -1, Shape(3, packed.extent(-1) / 3)), {call.optional(5)}, 8);
}

/// Query, key and value by head. Those that come packed in a tensor of five axes are taken out of it.
Tensors multi_head_inputs(const Call& call) {
    const int64_t count = head_count(call, "num_heads");
    Tensors heads;
    for (size_t position = 0; heads.size() < 3; ++position) {
        const Tensor x = call.input(position);
        if (x.rank() != 5) {
            heads.push_back(x.rank() == 4 && position > 0 ? x : split_heads(x, count));
            continue;
        }
        call.builder().require_equal(x.extent(3), 3 - std::ssize(heads),
                                     "the tensors that are packed and that are needed");
        for (int64_t i = 0; heads.size() < 3; ++i) heads.push_back(move_axis(at_position(x, 3, i), 2, 1));
    }
    return heads;
}

Outputs multi_head_attention(const Call& call) {
    refuse_inputs_from(call, 8, "a past and present that share a buffer");
    if (call.wants_output(3)) unsupported("it gives its scores");
    Tensors heads = multi_head_inputs(call);
    if (call.optional(3)) {
        Shape sizes;
        for (const Tensor& x : heads) sizes.push_back(x.extent(1) * x.extent(3));
        const Tensors biases = parts_along(call.input(3), -1, sizes);
        // Keys and values that come by head are those of an earlier call, and have their bias.
        const size_t biased = call.optional(1) && call.input(1).rank() == 4 ? 1 : 3;
        for (size_t i = 0; i < biased; ++i)
            heads[i] = heads[i] + reshape(biases[i], {heads[i].extent(1), 1, heads[i].extent(3)});
    }
    return attend(call, heads, {call.optional(4), call.optional(5), call.optional(6), call.optional(7)});
}

Tensor rotate(const Call& call) {
    if (call.flag("is_packed_batching")) unsupported("its sequences are packed");
    if (call.real_attribute("scale", 1) != 1) unsupported("it scales its positions");
    const Tensor input = call.input(0);
    Tensor positions = call.input(1);
    if (positions.rank() < 2) {
        const Tensor steps = iota(call.builder(), input.extent(-2));
        positions = reshape(cast(positions, DType::Int64), {1, 1}) + steps;
    }
    const Tensor cosines = gather(ranked_input(call, 2, 2), positions),
                 sines = gather(ranked_input(call, 3, 2), positions);
    const int64_t heads = call.int_attribute("num_heads", 0);
    return rotary_embedding(call, heads > 0 ? heads : input.extent(-1) / max(2 * cosines.extent(-1), 1), cosines,
                            sines);
}

/// GroupQueryAttention's query, key and value, by head.
Tensors group_query_inputs(const Call& call) {
    const Shape counts{head_count(call, "num_heads"), head_count(call, "kv_num_heads"),
                       head_count(call, "kv_num_heads")};
    const Index size = call.input(0).extent(-1) / (counts[0] + counts[1] + counts[2]);
    Tensors heads = call.optional(1)
                        ? Tensors{call.input(0), call.input(1), call.input(2)}
                        : parts_along(call.input(0), -1, {counts[0] * size, counts[1] * size, counts[2] * size});
    for (size_t i = 0; i < heads.size(); ++i) heads[i] = split_heads(heads[i], counts[i]);
    call.builder().require_equal(heads[0].extent(2), heads[1].extent(2), "the counts of queries and of new keys");
    return heads;
}

/// How many positions the present has: total_sequence_length, unless the past is a buffer with room to spare.
Index present_length(const Call& call, const Index& added) {
    Builder& builder = call.builder();
    const Index past = call.optional(3) ? ranked_input(call, 3, 4).extent(2) : 0;
    const Tensor given = reshape(call.input(6), {});
    const std::optional<Shape> known = builder.known_integers(given);
    const Index total =
        known ? known->at(0) : builder.find_extent(given, 1, builder.ranges().upper_bound(past + added).value());
    return builder.ranges().simplify(past + max(total - past, 0));
}

/// With zeros after the end of an axis, up to a length.
Tensor lengthened(const Tensor& x, int64_t axis, const Index& length) {
    Shape missing(x.rank(), 0);
    missing[axis] = x.builder().ranges().simplify(max(length - x.extent(axis), 0));
    return slice(pad(x, Shape(x.rank(), 0), missing), axis, 0, length);
}

/// For each sample: the past up to its `first` new position, then what is new, then zeros.
Tensor present(const std::optional<Tensor>& past, const Tensor& added, const Tensor& first, const Index& length) {
    Builder& builder = added.builder();
    const Tensor starts = unsqueeze(first, {1}), steps = iota(builder, length) - starts;
    const Tensor nearest = clamp(steps, 0.0, scalar_of(builder, added.extent(2) - 1));
    const Tensor placed = emit(Opcode::Gather, {added, nearest}, {{"axis", int64_t{2}}, {"batch_dims", int64_t{1}}});
    const Tensor fresh = select(unsqueeze(equal(steps, nearest), {1, 3}), placed, 0.0);
    if (!past) return fresh;
    const Tensor is_past = unsqueeze(less(steps, 0.0), {1, 3});
    return select(is_past, lengthened(*past, 2, length), fresh);
}

/// A sink takes a share of the softmax and gives nothing. It is one more key and value, both zero, with it as the bias.
void add_sinks(Attention& attention, const Tensor& sinks) {
    const Shape none(4, 0);
    const Tensor is_sink =
        equal(iota(sinks.builder(), attention.key.extent(2) + 1), scalar_of(sinks.builder(), attention.key.extent(2)));
    const Tensor others = pad(attention.bias.value(), none, {0, 0, 0, 1});
    attention.bias = select(is_sink, along_axis(sinks, 1, 4), others);
    attention.key = pad(attention.key, none, {0, 0, 1, 0});
    attention.value = pad(attention.value, none, {0, 0, 1, 0});
}

void refuse_group_query_extras(const Call& call) {
    refuse_inputs_from(call, 12, "a quantised cache, norms of heads or padded chunks");
    call.ignore({"qk_output", "qk_norm_epsilon", "kv_cache_bit_width"});
    if (call.wants_output(3)) unsupported("it gives its scores");
    if (call.flag("sliding_window_cache")) unsupported("its cache holds only a window");
    for (const char* attribute : {"k_quant_type", "v_quant_type"})
        if (call.text_attribute(attribute, "NONE") != "NONE") unsupported("its cache is quantised");
}

Outputs group_query_attention(const Call& call) {
    refuse_group_query_extras(call);
    Builder& builder = call.builder();
    Tensors heads = group_query_inputs(call);
    const Index added = heads[0].extent(2), length = present_length(call, added);
    const Tensor ends = reshape(cast(call.input(5), DType::Int64), {heads[0].extent(0)}) + 1.0;
    // A prompt may be padded at its end, and then has more positions than its sample has tokens.
    const Tensor first = maximum(ends - scalar_of(builder, added), 0.0);

    const bool interleaved = call.flag("rotary_interleaved");
    if (call.flag("do_rotary")) {
        const Tensor steps = iota(builder, added);
        const Tensor positions =
            unsqueeze(call.optional(9) ? ranked_input(call, 9, 2) : unsqueeze(first, {1}) + steps, {1});
        const Tensor cosines = gather(ranked_input(call, 7, 2), positions),
                     sines = gather(ranked_input(call, 8, 2), positions);
        for (const size_t i : {0, 1}) heads[i] = rotated(heads[i], cosines, sines, interleaved);
    }
    const Tensor key = present(call.optional(3), heads[1], first, length),
                 value = present(call.optional(4), heads[2], first, length);

    Attention attention{heads[0], key, value, call.real_attribute("scale", 0), call.real_attribute("softcap", 0)};
    const Tensor keys = attention.key_positions(), distance = attention.query_positions(first) - keys;
    attention.allow(less(keys, per_sample(ends)));
    if (call.flag("causal", true)) attention.allow(at_most(0.0, distance));
    if (const int64_t window = call.int_attribute("local_window_size", -1); window >= 0)
        attention.allow(less(distance, static_cast<double>(window)));
    if (call.optional(10)) attention.add_bias(lengthened(ranked_input(call, 10, 4), 3, length));
    if (call.int_attribute("smooth_softmax", 0) == 1 || call.optional(11))
        add_sinks(attention, call.optional(11) ? call.input(11) : number_like(key, 0));
    return {merge_heads(attention.output()), key, value};
}

}  // namespace

Rules fused_attention_rules() {
    const std::string self_limits = "No `do_rotary`, shared buffer, or masks of four axes or of packed sequences.";
    return {
        {"com.microsoft.Attention", 1, self_attention, self_limits},
        {"com.microsoft.QAttention", 1, quantized_self_attention, self_limits},
        {"com.microsoft.MultiHeadAttention", 1, multi_head_attention,
         "No shared buffer, packed sequences or output `qk`."},
        {"com.microsoft.GroupQueryAttention", 1, group_query_attention,
         "No quantised or windowed cache, norms of heads, `query_seqlens` or `output_qk`."},
        {"com.microsoft.RotaryEmbedding", 1, rotate, "No packed sequences, and no scale."},
    };
}

}  // namespace Mln::Onnx
