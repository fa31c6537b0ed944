#include "frontend/onnx/rules/heads.hpp"

#include <limits>

#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/matmul.hpp"

namespace Mln::Onnx {
namespace {

constexpr double hidden = -std::numeric_limits<double>::infinity();

/// Gives the query heads that share keys an axis of their own, along which keys and values broadcast.
Tensor grouped(const Attention& attention, const Tensor& x) {
    const Index heads = attention.query.extent(1), groups = attention.key.extent(1);
    if (heads == groups || groups == 1) return x;
    const Index members = heads / max(groups, 1);
    x.builder().require_equal(members * groups, heads, "the query heads of whole groups and all of them");
    if (x.extent(1) == 1 || x.extent(1) == groups) return unsqueeze(x, {2});
    return reshape(x, {x.extent(0), groups, members, x.extent(2), x.extent(3)});
}

Tensor ungrouped(const Attention& attention, const Tensor& x) {
    return reshape(x, {x.extent(0), attention.query.extent(1), x.extent(-2), x.extent(-1)});
}

}  // namespace

int64_t head_count(const Call& call, const std::string& attribute) {
    const int64_t count = call.int_attribute(attribute);
    if (count < 1) fail("its {} is {}", attribute, count);
    return count;
}

Tensor unpack_heads(const Tensor& x, const Index& heads) {
    if (x.rank() != 3) fail("{} is not [batch, sequence, hidden size]", text_of(x.shape()));
    const Index size = x.extent(2) / max(heads, 1);
    x.builder().require_equal(size * heads, x.extent(2), "the size of whole heads and the hidden size");
    return reshape(x, {x.extent(0), x.extent(1), heads, size});
}

Tensor split_heads(const Tensor& x, const Index& heads) {
    return move_axis(unpack_heads(x, heads), 2, 1);
}

Tensor merge_heads(const Tensor& x) {
    return reshape(move_axis(x, 1, 2), {x.extent(0), x.extent(2), x.extent(1) * x.extent(3)});
}

Tensor after_past(const std::optional<Tensor>& past, const Tensor& current) {
    return past ? concatenate({*past, current}, 2) : current;
}

Tensor rotated(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool interleaved) {
    const Index width = 2 * cosines.extent(-1), rest = x.extent(-1) - width;
    const Tensor turned = emit(Opcode::RoPE, {slice(x, -1, 0, width), sines, cosines},
                               {{"mode", interleaved ? "interleaved" : "halves"}});
    return rest == 0 ? turned : concatenate({turned, slice(x, -1, width, rest)}, -1);
}

Tensor rotary_embedding(const Call& call, const Index& heads, const Tensor& cosines, const Tensor& sines) {
    const Tensor input = call.input(0), x = input.rank() == 4 ? input : unpack_heads(input, heads);
    const int64_t width = call.int_attribute("rotary_embedding_dim", 0);
    call.builder().require_equal(width != 0 ? width : x.extent(3), 2 * cosines.extent(-1),
                                 "the rotated size and twice the angles in its tables");
    const Integers head_axis{input.rank() == 4 ? -3 : -2};
    const Tensor cosines_by_head = unsqueeze(cosines, head_axis), sines_by_head = unsqueeze(sines, head_axis);
    return reshape(rotated(x, cosines_by_head, sines_by_head, call.flag("interleaved")), input.shape());
}

Tensor per_sample(const Tensor& numbers) {
    return along_axis(cast(numbers, DType::Int64), 0, 4);
}

void Attention::add_bias(const Tensor& term) {
    if (term.rank() > 4) fail("its mask {} has more than four axes", text_of(term.shape()));
    Shape shape = term.shape();
    shape.insert(shape.begin(), 4 - shape.size(), 1);
    const Tensor addend = reshape(cast(term, query.dtype()), shape);
    bias = bias ? *bias + addend : addend;
}

void Attention::allow(const Tensor& condition) {
    add_bias(select(condition, number_like(query, 0), hidden));
}

Tensor Attention::key_positions() const {
    return iota(key.builder(), key.extent(2));
}

Tensor Attention::query_positions(const Tensor& first) const {
    const Tensor steps = unsqueeze(iota(query.builder(), query.extent(2)), {1});
    return per_sample(first) + steps;
}

Tensor Attention::output() const {
    std::vector<Operand> operands{grouped(*this, query), grouped(*this, key), grouped(*this, value)};
    if (bias) operands.emplace_back(grouped(*this, *bias));
    const Attributes attributes{{"scale", scale},
                                {"softcap", softcap},
                                {"causal", causal ? Shape{*causal} : Shape{}},
                                {"zero_masked_rows", int64_t{1}}};
    return ungrouped(*this, emit(Opcode::Attention, operands, attributes));
}

Tensor Attention::scores(Stage stage) const {
    Builder& builder = query.builder();
    const Tensor queries = grouped(*this, widened(query)), keys = grouped(*this, widened(key));
    Tensor result = ungrouped(*this, matmul(queries, adjoint(keys)));
    result = scale != 0 ? result * scale
                        : result / emit(Opcode::Sqrt, {scalar_of(builder, query.extent(3), result.dtype())});
    if (stage >= Stage::Capped && softcap > 0) result = emit(Opcode::Tanh, {result / softcap}) * softcap;
    if (stage >= Stage::Biased && bias) result = result + widened(*bias);
    if (stage >= Stage::Biased && causal) {
        const Tensor last = query_positions(scalar_of(builder, *causal));
        result = select(at_most(key_positions(), last), result, hidden);
    }
    if (stage == Stage::Probabilities) {
        const Tensor sees_nothing = equal(reduce(Opcode::ReduceMax, result, {3}), hidden);
        result = select(sees_nothing, 0.0, emit(Opcode::Softmax, {result}));
    }
    return cast(result, query.dtype());
}

}  // namespace Mln::Onnx
