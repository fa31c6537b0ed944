// The two 16-bit floats, for codecs that store them. Both round to the nearest value, and ties to even.
#pragma once

#include <bit>
#include <cstdint>

namespace Mln::Sdk {

/// An element of DType::Float16. Magnitudes from 65520 become infinite.
struct Half {
    Half() = default;
    explicit Half(float value) {
        constexpr uint32_t infinity = 0x7f800000, too_large = 0x47800000, smallest_normal = 0x38800000;
        const auto word = std::bit_cast<uint32_t>(value);
        const uint32_t magnitude = word & 0x7fffffff;
        uint32_t result = magnitude > infinity ? 0x7e00 : 0x7c00;
        if (magnitude < smallest_normal)  // Floats near 0.5 are as far apart as subnormal halves, so adding it rounds.
            result = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - std::bit_cast<uint32_t>(0.5F);
        else if (magnitude < too_large)
            result = (magnitude - exponent_gap + 0xfff + (magnitude >> 13 & 1)) >> 13;
        bits = static_cast<uint16_t>(result | (word >> 16 & 0x8000));
    }

    explicit operator float() const {
        const uint32_t magnitude = bits & 0x7fffU;
        uint32_t result = (magnitude << 13) + (magnitude < 0x7c00 ? exponent_gap : 2 * exponent_gap);
        if (magnitude < 0x400) result = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
        return std::bit_cast<float>(result | (bits & 0x8000U) << 16);
    }

    uint16_t bits = 0;

private:
    static constexpr uint32_t exponent_gap = (127 - 15) << 23;  ///< Between the two biases, in a float's bits.
};

/// An element of DType::BFloat16: the upper half of a float.
struct BFloat16 {
    BFloat16() = default;
    explicit BFloat16(float value) {
        const auto word = std::bit_cast<uint32_t>(value);
        const bool is_nan = (word & 0x7fffffff) > 0x7f800000;
        bits = static_cast<uint16_t>(is_nan ? word >> 16 | 0x40 : (word + 0x7fff + (word >> 16 & 1)) >> 16);
    }

    explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

    uint16_t bits = 0;
};

}  // namespace Mln::Sdk
