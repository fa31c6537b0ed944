// Attention, and the rotary embedding of its queries and keys.
#include <mln/sdk/functional.hpp>

#include <limits>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

constexpr int64_t head_axis = -3;

std::optional<int64_t> heads_of(const Tensor& tensor) {
    return tensor.shape().size() < 3 ? 1 : tensor.extent(head_axis).constant();
}

/// How many heads the keys have, if that is too few for the queries and too many to broadcast.
std::optional<int64_t> groups_of(const Tensor& query, const Tensor& key) {
    const std::optional<int64_t> heads = heads_of(query), groups = heads_of(key);
    if (!heads || !groups || heads == groups || heads == 1 || *groups <= 1) return std::nullopt;
    if (*heads % *groups != 0) fail("{} query heads cannot be shared among {} key heads", *heads, *groups);
    return groups;
}

/// Splits the heads into [groups, heads of a group]. Keys then have one head in each group, which broadcasts.
Tensor grouped(Emitter& emit, const Tensor& tensor, int64_t groups) {
    if (tensor.shape().size() < 3) return tensor;
    Shape shape = tensor.shape();
    const Extent heads = tensor.extent(head_axis), outer = heads == 1 ? 1 : groups;
    shape.end()[head_axis] = heads / outer;
    shape.insert(shape.end() + head_axis, outer);
    return emit.reshape(tensor, shape);
}

Tensor ungrouped(Emitter& emit, const Tensor& tensor) {
    Shape shape = tensor.shape();
    shape.end()[head_axis] = tensor.extent(head_axis - 1) * tensor.extent(head_axis);
    shape.erase(shape.end() + head_axis - 1);
    return emit.reshape(tensor, shape);
}

Tensor additive(Emitter& emit, const Tensor& mask, DType dtype) {
    if (mask.dtype() != DType::Bool) return mask;
    return emit.helper(Opcode::SelectV2,
                       {mask, emit.scalar(0, dtype), emit.scalar(-std::numeric_limits<double>::infinity(), dtype)});
}

/// Zeros for each query from which a mask of bools hides every key, as padding on the left does under a causal rule.
/// Its softmax is 0 / 0, and that NaN would reach all other queries in the next layer.
Tensor without_blind_queries(Emitter& emit, const Tensor& result, const Extent& keys, const AttentionOptions& options) {
    if (!options.mask || options.mask->dtype() != DType::Bool) return result;
    Tensor seen = options.mask->shape().empty() ? emit.reshape(*options.mask, {1}) : *options.mask;
    if (options.causal) {
        const Extent queries = result.extent(-2);
        const Tensor last = emit.helper(Opcode::Add, {emit.positions(queries), emit.value_of(keys - queries)});
        const Tensor earlier = emit.helper(Opcode::LessEqual, {emit.positions(keys), emit.reshape(last, {queries, 1})});
        seen = emit.helper(Opcode::LogicalAnd, {seen, earlier});
    }
    const Tensor sees = emit.helper(Opcode::ReduceAny, {seen}, {{"axes", Mln::Shape{-1}}, {"keep_dims", int64_t{1}}});
    return emit.helper(Opcode::SelectV2, {sees, result, emit.scalar(0, result.dtype())});
}

}  // namespace

Tensor Attention::build(Operations& operations, const Tensor& query, const Tensor& key, const Tensor& value,
                        const std::optional<Tensor>& mask, std::optional<double> scale) {
    return attend(operations, query, key, value, {.mask = mask, .scale = scale});
}

Tensor Attention::attend(Operations& operations, const Tensor& query, const Tensor& key, const Tensor& value,
                         const Options& options) {
    return Emitter::run(operations, "attention", with_optional({query, key, value}, options.mask), [&](Emitter& emit) {
        if (options.scale == 0.0) fail("the scale cannot be 0; leave it out for 1 / sqrt(D)");
        Attributes attributes{{"scale", options.scale.value_or(0.0)}};
        if (options.causal) {
            const Mln::Shape earlier_keys = emit.indices({key.extent(-2) - query.extent(-2)});
            if (earlier_keys[0].constant().value_or(0) < 0)
                fail("causal queries are the last positions of the keys, so they cannot outnumber those");
            attributes["causal"] = earlier_keys;
        }
        Tensors operands{query, key, value};
        if (options.mask) operands.push_back(additive(emit, *options.mask, query.dtype()));

        const std::optional<int64_t> groups = groups_of(query, key);
        if (groups)
            for (Tensor& operand : operands) operand = grouped(emit, operand, *groups);
        const Tensor mixed = emit.main(Opcode::Attention, operands, attributes);
        return without_blind_queries(emit, groups ? ungrouped(emit, mixed) : mixed, key.extent(-2), options);
    });
}

Tensor RoPE::build(Operations& operations, const Tensor& input, const Tensor& cosines, const Tensor& sines,
                   const Options& options) {
    return Emitter::run(operations, "rope", {input, sines, cosines}, Opcode::RoPE,
                        {{"mode", options.interleaved ? "interleaved" : "halves"}});
}

}  // namespace Mln::Sdk::Functional
