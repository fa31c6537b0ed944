// Matrix products, and the lookup of rows in quantised matrices.
#include "frontend/circle/contraction.hpp"

namespace Mln::Circle {
namespace {

/// Circle's layout in which each 16 rows are interleaved.
Tensor unshuffled(const Tensor& weights) {
    constexpr int64_t rows = 16;
    const Tensor blocks = reshape(weights, {weights.extent(0) / rows, weights.extent(1), rows});
    return reshape(transpose(blocks, {0, 2, 1}), weights.shape());
}

Outputs dense(const Call& call) {
    enum class Layout : int8_t { Plain = 0, Shuffled16x1 = 127 };
    const auto [activation, layout, keep_dims, asymmetric] = call.options<Activation, Layout, bool, bool>();
    if (layout != Layout::Plain && layout != Layout::Shuffled16x1) unsupported("its weights are shuffled");
    const Tensor x = keep_dims ? call.input(0) : reshape_inferring(call.input(0), {-1, call.input(1).extent(1)});
    return contract(call, x, {.activation = activation, .hybrid = {asymmetric}}, [&](Tensors operands) {
        if (layout == Layout::Shuffled16x1) operands[1] = unshuffled(operands[1]);
        return fully_connected(operands);
    });
}

Outputs batch_matmul(const Call& call) {
    const auto [adjoint_left, adjoint_right, asymmetric] = call.options<bool, bool, bool>();
    // A hybrid product needs the rows of its left operand as they will be multiplied.
    const bool turns_first = adjoint_left && !call.is_quantized(0) && call.is_quantized(1);
    const Tensor x = turns_first ? move_axis(call.input(0), -1, -2) : call.input(0);
    const Attributes attributes{{"adjoint_left", int64_t{adjoint_left && !turns_first}},
                                {"adjoint_right", int64_t{adjoint_right}}};
    const auto product = [&](const Tensors& operands) {
        return call.builder.add(Opcode::BatchMatMul, operands, attributes)[0];
    };
    // For an output of i32, TFLite multiplies the bare codes.
    if (call.output_dtype() == DType::Int32) return product({x, call.input(1)});
    return contract(call, x, {.channel_axis = adjoint_right ? -2 : -1, .hybrid = {asymmetric}}, product);
}

/// Only the rows that are looked up are dequantised, so the table stays small.
Outputs embedding_lookup(const Call& call) {
    const Tensor ids = call.input(0);
    if (!is_float(call.output_dtype())) return gather(call.input(1), ids);
    const std::optional<SymmetricWeights> weights = SymmetricWeights::of(call, 1);
    if (!weights) return cast(gather(call.real(1), ids), call.output_dtype());
    Tensor scales = weights->scale_table();
    if (weights->scales.size() > 1) scales = gather(along_axis(scales, 0, weights->codes.rank()), ids);
    return emit(Opcode::Dequantize, {gather(weights->codes, ids), scales, 0.0});
}

constexpr const char* bcq_limits = "clusters are read as (bits, rows), which no published model has confirmed";

Outputs bcq_fully_connected(const Call& call) {
    const auto [hidden_size, activation] = call.options<int32_t, Activation>();
    Tensors operands{call.input(0), call.input(1), call.input(2)};
    if (call.has(3)) operands.push_back(call.input(3));
    const Attributes attributes{{"clusters", call.extents(4)}, {"hidden_size", int64_t{hidden_size}}};
    return activate(call.builder.add(Opcode::BcqFullyConnected, operands, attributes)[0], activation);
}

Outputs bcq_gather(const Call& call) {
    const auto [hidden_size, axis] = call.options<int32_t, int32_t>();
    return emit(Opcode::BcqGather, {call.input(0), call.input(1), call.input(2)},
                {{"clusters", call.extents(3)}, {"hidden_size", int64_t{hidden_size}}, {"axis", int64_t{axis}}});
}

}  // namespace

Rules matmul_rules() {
    return {
        {"FULLY_CONNECTED", dense, 8, "no SHUFFLED4x16INT8 weights; blockwise weights are dequantised"},
        {"BATCH_MATMUL", batch_matmul, 101},
        {"EMBEDDING_LOOKUP", embedding_lookup},
        {"BCQ_FULLY_CONNECTED", bcq_fully_connected, 253, bcq_limits},
        {"BCQ_GATHER", bcq_gather, 252, bcq_limits},
    };
}

}  // namespace Mln::Circle
