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

}  // namespace

Tensor Attention::build(Operations& operations, const Tensor& query, const Tensor& key, const Tensor& value,
                        const std::optional<Tensor>& mask, std::optional<double> scale) {
    return build(operations, query, key, value, Options{.mask = mask, .scale = scale});
}

Tensor Attention::build(Operations& operations, const Tensor& query, const Tensor& key, const Tensor& value,
                        const Options& options) {
    return Emitter::run(operations, "attention", with_optional({query, key, value}, options.mask), [&](Emitter& emit) {
        if (options.scale == 0.0) fail("the scale cannot be 0; leave it out for 1 / sqrt(D)");
        Attributes attributes{{"scale", options.scale.value_or(0.0)}};
        if (options.causal) attributes["causal"] = emit.indices({key.extent(-2) - query.extent(-2)});
        Tensors operands{query, key, value};
        if (options.mask) operands.push_back(additive(emit, *options.mask, query.dtype()));

        const std::optional<int64_t> groups = groups_of(query, key);
        if (!groups) return emit.main(Opcode::Attention, operands, attributes);
        for (Tensor& operand : operands) operand = grouped(emit, operand, *groups);
        return ungrouped(emit, emit.main(Opcode::Attention, operands, attributes));
    });
}

Tensor RoPE::build(Operations& operations, const Tensor& input, const Tensor& cosines, const Tensor& sines,
                   const Options& options) {
    return Emitter::run(operations, "rope", {input, sines, cosines}, Opcode::RoPE,
                        {{"mode", options.interleaved ? "interleaved" : "halves"}});
}

}  // namespace Mln::Sdk::Functional
