// Integer codes and their scales. Codecs are written with these.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

/// Makes a u8 of each field of each byte, along the last axis.
struct UnpackBits {
    struct Options {
        int64_t bits;     ///< 1, 2 or 4.
        int64_t run = 1;  ///< This many neighbouring bytes give their lowest fields, then their next fields, and so on.
    };
    static Tensor build(Operations& operations, const Tensor& bytes, const Options& options);
    static Tensor build(Operations& operations, const Tensor& bytes, int64_t bits, int64_t run = 1);
};

/// (code - zero_point) * scale + offset, in f32. Each row is cut into as many blocks as it has scales.
struct BlockDequantize {
    struct Options {
        int64_t zero_point;
    };
    static Tensor build(Operations& operations, const Tensor& codes, const Tensor& scales, const Options& options);
    static Tensor build(Operations& operations, const Tensor& codes, const Tensor& scales,
                        const std::optional<Tensor>& offsets = {}, const Options& options = {0});
};

/// i8 codes, and for each block of a row the scale that takes its largest magnitude to 127.
struct BlockQuantize {
    struct Result {
        Tensor codes, scales;
    };
    static Result build(Operations& operations, const Tensor& input, int64_t block, DType scales = DType::Float32);
};

/// round(input / scale) + zero_point, saturated to an integer type. Scale and zero point broadcast.
struct Quantize {
    static Tensor build(Operations& operations, const Tensor& input, const Operand& scale, const Operand& zero_point,
                        DType dtype);
};

/// (codes - zero_point) * scale.
struct Dequantize {
    static Tensor build(Operations& operations, const Tensor& codes, const Operand& scale,
                        const Operand& zero_point = 0);
};

/// What is left of the input after going through codes from `least` to `most`.
struct FakeQuantize {
    static Tensor build(Operations& operations, const Tensor& input, double scale, int64_t zero_point, int64_t least,
                        int64_t most);
};

}  // namespace Mln::Sdk::Functional
