// Reads f16 quickly enough for every element of a checkpoint.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "loop/arithmetic.hpp"

namespace Mln {

/// The value of the two bytes at an address, which need not be aligned.
inline float half_at(const char* address) {
    static const std::vector<float> values = [] {
        std::vector<float> all(1 << 16);
        for (size_t bits = 0; bits < all.size(); ++bits)
            all[bits] = static_cast<float>(std::get<double>(from_bits(bits, DType::Float16)));
        return all;
    }();
    uint16_t bits = 0;
    std::memcpy(&bits, address, sizeof bits);
    return values[bits];
}

}  // namespace Mln
