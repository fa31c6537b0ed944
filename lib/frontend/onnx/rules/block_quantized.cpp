// ONNX Runtime's operators on weights of a few bits, with a scale for each block of them.
#include "frontend/onnx/call.hpp"
#include "frontend/onnx/rules/matmul.hpp"
#include "frontend/onnx/rules/quantization.hpp"

namespace Mln::Onnx {
namespace {

int64_t bits_attribute(const Call& call) {
    const int64_t bits = call.int_attribute("bits", 4);
    if (bits != 2 && bits != 4 && bits != 8) unsupported("its codes have {} bits, not 2, 4 or 8", bits);
    return bits;
}

int64_t block_attribute(const Call& call, std::optional<int64_t> otherwise = {}) {
    const int64_t size = call.int_attribute("block_size", otherwise);
    if (size < 1) fail("its block_size is {}", size);
    return size;
}

Tensor dequantized(const Tensor& codes, const Tensor& zero_points, const Tensor& scales) {
    return (cast(codes, scales.dtype()) - cast(zero_points, scales.dtype())) * scales;
}

Tensor block_of(const Tensor& positions, int64_t block_size) {
    return positions / static_cast<double>(block_size);
}

Tensor matmul_n_bits(const Call& call) {
    call.ignore({"accuracy_level"});  // It allows less accuracy.
    if (call.int_attribute("weight_prepacked", 0) != 0) unsupported("its weights are laid out for one kind of GPU");
    const int64_t bits = bits_attribute(call), block_size = block_attribute(call);
    const Index depth = call.int_attribute("K"), width = call.int_attribute("N"), blocks = ceil_div(depth, block_size);
    // A row's blocks follow one another, unless an input says which block each column is in.
    const std::optional<Tensor> block_of_column = call.optional(4);
    const auto for_each_code = [&](const Tensor& parameter) {
        const Tensor table = is_float(parameter.dtype())
                                 ? reshape(parameter, {width, blocks})
                                 : codes_in(reshape(parameter, {width, ceil_div(blocks * bits, 8)}), bits);
        return block_of_column ? gather(table, *block_of_column, 1) : unsqueeze(slice(table, 1, 0, blocks), {2});
    };
    const auto as_rows = [&](const Tensor& x) { return slice(reshape_inferring(x, {width, -1}), 1, 0, depth); };
    const Tensor codes = codes_in(reshape(call.input(1), {width, blocks, Index(block_size) * bits / 8}), bits);
    const Tensor scales = for_each_code(call.input(2));
    const Tensor zero_points = call.optional(3) ? for_each_code(call.input(3)) : number_like(scales, 1 << (bits - 1));
    const Tensor weights = as_rows(dequantized(block_of_column ? as_rows(codes) : codes, zero_points, scales));
    const Tensor product = emit(Opcode::FullyConnected, {call.input(0), weights});
    return call.optional(5) ? plus_broadcast(product, call.input(5)) : product;
}

Tensor gather_block_quantized(const Call& call) {
    const Tensor data = call.input(0), wanted = cast(call.input(1), DType::Int64);
    if (is_float(data.dtype())) unsupported("its codes are floats");
    const int64_t bits = bits_attribute(call), block_size = block_attribute(call, 128);
    const int64_t axis = data.axis(call.int_attribute("gather_axis", 0));
    const int64_t blocked = data.axis(call.int_attribute("quantize_axis", 1));
    // Codes of int4 and uint4 come with a byte each, and only the type in the file tells them from packed ones.
    const bool packed = !dynamic_cast<const NodeCall&>(call).item(0).widened_from;
    if (packed && bits < 8 && axis == data.rank() - 1) fail("it gathers along the axis in which its codes are packed");

    const Tensor indices = select(less(wanted, 0.0), wanted + scalar_of(call.builder(), data.extent(axis)), wanted);
    // Only what is gathered is decoded, so that the table stays small.
    const auto picked = [&](const Tensor& table, const Tensor& rows) {
        const Tensor gathered = gather(table, rows, axis);
        return packed && !is_float(table.dtype()) ? codes_in(gathered, bits) : gathered;
    };
    const Tensor codes = picked(data, indices);
    const auto for_each_code = [&](const Tensor& parameter) {
        if (blocked == axis) return picked(parameter, block_of(indices, block_size));
        const int64_t moved = blocked < axis ? blocked : blocked + indices.rank() - 1;
        return gather(picked(parameter, indices), block_of(iota(call.builder(), codes.extent(moved)), block_size),
                      moved);
    };
    const Tensor scales = for_each_code(call.input(2));
    const std::optional<Tensor> given = call.optional(3);
    return dequantized(codes, given ? for_each_code(*given) : number_like(scales, packed ? 1 << (bits - 1) : 0),
                       scales);
}

}  // namespace

Rules block_quantized_rules() {
    return {
        {"com.microsoft.MatMulNBits", 1, matmul_n_bits, "No prepacked weights. The others are stored as floats."},
        {"com.microsoft.GatherBlockQuantized", 1, gather_block_quantized,
         "No codes that are floats. An index out of range is an error."},
    };
}

}  // namespace Mln::Onnx
