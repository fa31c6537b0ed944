// LinearAttention: a loop over the tokens, which updates a matrix of state for each head.
#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/heads.hpp"
#include "frontend/onnx/rules/matmul.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

constexpr size_t state_input = 3, decay_input = 4, rate_input = 5;

/// Each is [batch, tokens, heads of state, rows, columns], in f32.
struct Tokens {
    Tensor queries;               ///< A row for each query head that reads the state.
    Tensor keys, values;          ///< One row.
    std::optional<Tensor> decay;  ///< One column, of logarithms.
    std::optional<Tensor> rates;
};

Tokens tokens_of(const Call& call) {
    const int64_t query_heads = head_count(call, "q_num_heads"), key_heads = head_count(call, "kv_num_heads");
    const int64_t value_heads = call.int_attribute("v_num_heads", 0),
                  heads = value_heads != 0 ? value_heads : key_heads;
    if (query_heads % key_heads != 0 || heads < 0 || heads % key_heads != 0 ||
        (value_heads != 0 && query_heads != key_heads))
        fail("{} query heads, {} key heads and {} value heads do not form groups", query_heads, key_heads, heads);
    const auto by_head = [&](size_t position, const Index& count) {
        return unpack_heads(cast(call.input(position), DType::Float32), count);
    };
    const auto by_state = [&](size_t position, int64_t count) {
        const Tensor x = by_head(position, count);
        const Tensor rows = reshape(x, {x.extent(0), x.extent(1), key_heads, count / key_heads, x.extent(3)});
        const int64_t sharing = heads / key_heads;
        return sharing == 1 ? rows : gather(rows, iota(call.builder(), heads) / static_cast<double>(sharing), 2);
    };
    Tokens tokens{by_state(0, query_heads), by_state(1, key_heads), unsqueeze(by_head(2, heads), {3})};

    const std::string rule = call.text_attribute("update_rule", "gated_delta");
    const bool gated = rule == "gated" || rule == "gated_delta", delta = rule == "delta" || rule == "gated_delta";
    if (!gated && !delta && rule != "linear") fail("its update_rule is {}", quote(rule));
    if (gated != call.optional(decay_input).has_value() || delta != call.optional(rate_input).has_value())
        fail("its inputs decay and beta are not those that the update_rule {} takes", quote(rule));
    if (gated) tokens.decay = unsqueeze(by_head(decay_input, heads), {4});
    if (delta) tokens.rates = unsqueeze(cast(ranked_input(call, rate_input, 3), DType::Float32), {3, 4});
    return tokens;
}

Tensor next_state(const Tokens& tokens, const Tensor& token, Tensor state) {
    const Tensor key = gather(tokens.keys, token, 1);
    Tensor update = gather(tokens.values, token, 1);
    if (tokens.decay) state = state * emit(Opcode::Exp, {gather(*tokens.decay, token, 1)});
    if (tokens.rates) {
        const Tensor surprise = update - matmul(key, state);
        update = surprise * gather(*tokens.rates, token, 1);
    }
    return plus_broadcast(state, adjoint(key) * update);
}

/// Zeros, with an axis of tokens after that of the batch.
Tensor empty_history(const Tensor& like, Shape entry, const Index& tokens) {
    entry.insert(entry.begin() + 1, tokens);
    return filled(number_like(like, 0), entry);
}

Tensor recorded(const Tensor& history, const Tensor& token, const Tensor& entry) {
    const Tensor begin = token.builder().extents({0, 1, 0, 0, 0}) * token;
    return emit(Opcode::DynamicUpdateSlice, {history, unsqueeze(entry, {1}), begin});
}

Outputs linear_attention(const Call& call) {
    call.ignore({"chunk_size"});
    Builder& builder = call.builder();
    const Tokens tokens = tokens_of(call);
    const Tensor& queries = tokens.queries;
    const Index batch = queries.extent(0), length = queries.extent(1), heads = queries.extent(2),
                width = tokens.values.extent(4);
    for (const size_t position : {size_t{1}, size_t{2}, decay_input, rate_input})
        if (call.optional(position))
            builder.require_equal(call.input(position).extent(1), length, "the lengths of its sequences");
    const Shape state_shape{batch, heads, queries.extent(4), width};
    const Tensor past = call.optional(state_input) ? ranked_input(call, state_input, 4)
                                                   : filled(number_like(call.input(0), 0), state_shape);

    enum Carried { Token, State, Readings, States };
    Tensors carried{scalar_of(builder, 0), reshape(cast(past, DType::Float32), state_shape),
                    empty_history(queries, {batch, heads, queries.extent(3), width}, length)};
    if (call.wants_output(2)) carried.push_back(empty_history(queries, state_shape, length));
    const auto has_more = [&](const Tensors& now) { return less(now[Token], scalar_of(builder, length)); };
    carried = builder.repeat(carried, has_more, [&](Tensors now) {
        const Tensor token = now[Token];
        now[State] = next_state(tokens, token, now[State]);
        now[Readings] = recorded(now[Readings], token, matmul(gather(queries, token, 1), now[State]));
        if (now.size() > States) now[States] = recorded(now[States], token, now[State]);
        now[Token] = token + 1.0;
        return now;
    });

    const double scale = call.real_attribute("scale", 0);
    const Tensor readings = reshape(carried[Readings], {batch, length, heads * queries.extent(3) * width});
    const Tensor output = scale != 0
                              ? readings * scale
                              : readings / emit(Opcode::Sqrt, {scalar_of(builder, queries.extent(4), DType::Float32)});
    Tensors outputs{cast(output, call.input(0).dtype()), cast(carried[State], past.dtype())};
    if (carried.size() > States) outputs.push_back(cast(carried[States], past.dtype()));
    return outputs;
}

}  // namespace

Rules linear_attention_rules() {
    return {{"LinearAttention", 27, linear_attention}};
}

}  // namespace Mln::Onnx
