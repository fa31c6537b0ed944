// DequantizePacked: GGUF's block formats, decoded by ordinary nodes. Every tensor here has a row for each block.
#include <algorithm>
#include <array>

#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/quantization.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

/// Reads the fields of all blocks at once. Each comes as f32, which holds the small integers exactly.
struct Blocks {
    Tensor bytes;

    /// `count` numbers that start at a byte.
    Tensor numbers(DType dtype, int64_t first, int64_t count = 1) const {
        const int64_t width = bits_of(dtype) / 8;
        const Tensor field = slice(bytes, 1, first, count * width);
        const Tensor pieces = width == 1 ? field : reshape(field, {bytes.extent(0), count, width});
        return cast(emit(Opcode::Bitcast, {pieces}, {{"dtype", std::string(name_of(dtype))}}), DType::Float32);
    }

    Tensor half(int64_t first) const { return numbers(DType::Float16, first); }

    /// The codes in `length` bytes. Each `run` bytes give their lowest codes first, then their next ones, and so on.
    Tensor codes(int64_t first, int64_t length, int64_t bits, int64_t run) const {
        const Index count = bytes.extent(0);
        const Tensor runs = reshape(slice(bytes, 1, first, length), {count, length / run, run});
        const Tensor unpacked = reshape(codes_in(runs, bits), {count, length / run, run, 8 / bits});
        return cast(reshape(move_axis(unpacked, 3, 2), {count, length * 8 / bits}), DType::Float32);
    }
};

/// scale * code - offset, where a block has a scale and an offset for each of its equal parts.
Tensor scaled(const Tensor& codes, const Tensor& scales, const std::optional<Tensor>& offsets = {}) {
    const Index& parts = scales.extent(1);
    const Tensor products = reshape(codes, {codes.extent(0), parts, codes.extent(1) / parts}) * unsqueeze(scales, {2});
    return offsets ? products - unsqueeze(*offsets, {2}) : products;
}

/// 32 codes of 5 bits, whose high bits come first.
Tensor five_bits(const Blocks& b, int64_t first) {
    return b.codes(first + 4, 16, 4, 16) + b.codes(first, 4, 1, 1) * 16.0;
}

Tensor q2_k(const Blocks& b) {
    const Tensor pairs = b.codes(0, 16, 4, 16);
    return scaled(b.codes(16, 64, 2, 32), b.half(80) * slice(pairs, 1, 0, 16), b.half(82) * slice(pairs, 1, 16, 16));
}

Tensor q3_k(const Blocks& b) {
    const Tensor scales = b.codes(96, 8, 4, 8) + b.codes(104, 4, 2, 4) * 16.0 - 32.0;
    return scaled(b.codes(32, 64, 2, 32) + b.codes(0, 32, 1, 32) * 4.0 - 4.0, b.half(108) * scales);
}

/// Q4_K and Q5_K have eight scales and eight offsets of 6 bits in twelve bytes. The first four of each lie in the low
/// bits of a byte. The others have their high bits above those, and their low bits in the last four bytes.
Tensor in_eight_parts(const Blocks& b, const Tensor& codes) {
    const auto six_bits = [&](int64_t which) {
        const int64_t first = 4 + 4 * which;
        const Tensor high = slice(b.codes(first, 4, 2, 4), 1, 12, 4),
                     low = slice(b.codes(12, 4, 4, 4), 1, 4 * which, 4);
        return concatenate({b.numbers(DType::UInt8, first, 4) - high * 64.0, low + high * 16.0}, 1);
    };
    return scaled(codes, b.half(0) * six_bits(0), b.half(2) * six_bits(1));
}

Tensor q6_k(const Blocks& b) {
    const Tensor codes = b.codes(0, 128, 4, 64) + b.codes(128, 64, 2, 32) * 16.0 - 32.0;
    return scaled(codes, b.half(208) * b.numbers(DType::Int8, 192, 16));
}

struct Format {
    std::string_view name;
    int64_t elements, bytes;
    Tensor (*decode)(const Blocks&);
};

constexpr auto formats = std::to_array<Format>({
    {"gguf:q4_0", 32, 18, [](const Blocks& b) { return (b.codes(2, 16, 4, 16) - 8.0) * b.half(0); }},
    {"gguf:q4_1", 32, 20, [](const Blocks& b) { return b.codes(4, 16, 4, 16) * b.half(0) + b.half(2); }},
    {"gguf:q5_0", 32, 22, [](const Blocks& b) { return (five_bits(b, 2) - 16.0) * b.half(0); }},
    {"gguf:q5_1", 32, 24, [](const Blocks& b) { return five_bits(b, 4) * b.half(0) + b.half(2); }},
    {"gguf:q8_0", 32, 34, [](const Blocks& b) { return b.numbers(DType::Int8, 2, 32) * b.half(0); }},
    {"gguf:q8_1", 32, 36, [](const Blocks& b) { return b.numbers(DType::Int8, 4, 32) * b.half(0); }},
    {"gguf:q2_k", 256, 84, q2_k},
    {"gguf:q3_k", 256, 110, q3_k},
    {"gguf:q4_k", 256, 144, [](const Blocks& b) { return in_eight_parts(b, b.codes(16, 128, 4, 32)); }},
    {"gguf:q5_k", 256, 176,
     [](const Blocks& b) { return in_eight_parts(b, b.codes(48, 128, 4, 32) + b.codes(16, 32, 1, 32) * 16.0); }},
    {"gguf:q6_k", 256, 210, q6_k},
    {"gguf:q8_k", 256, 292,
     [](const Blocks& b) { return b.numbers(DType::Int8, 4, 256) * b.numbers(DType::Float32, 0); }},
});

Tensor dequantize_packed(const Call& call) {
    const std::string name = call.text_attribute("format");
    const auto* format = std::ranges::find(formats, name, &Format::name);
    if (format == formats.end()) unsupported("mlnc does not decode the format {}", quote(name));
    const Integers shape = call.ints_attribute("shape");
    if (shape.empty() || std::ranges::min(shape) < 0 || shape.back() % format->elements != 0)
        fail("its shape {} does not end in whole blocks of {}", text_of(as_shape(shape)), format->elements);
    const Tensor bytes = ranked_input(call, 0, 1);
    if (bytes.dtype() != DType::UInt8) fail("its blocks are {}, not u8", name_of(bytes.dtype()));
    const Blocks blocks{reshape(bytes, {product(as_shape(shape)) / format->elements, format->bytes})};
    return cast(reshape(format->decode(blocks), as_shape(shape)), dtype_of(call.int_attribute("output_dtype", 1)));
}

}  // namespace

Rules gguf_rules() {
    return {{"DequantizePacked", 29, dequantize_packed,
             "Only the formats from `gguf:q4_0` to `gguf:q8_1` and from `gguf:q2_k` to `gguf:q8_k`. Weights are stored "
             "as floats."}};
}

}  // namespace Mln::Onnx
