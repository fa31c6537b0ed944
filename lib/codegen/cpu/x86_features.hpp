// The x86 extensions that generated code may use, and where CPUID reports each.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace Mln {

struct X86Feature {
    enum Register : unsigned { Eax, Ebx, Ecx, Edx };

    std::string_view name;
    uint32_t leaf;
    Register result;
    int bit;
    uint32_t saved_state = 0;  ///< The bits of XCR0 that show that the system saves its registers.
    uint32_t subleaf = 0;
};

inline constexpr uint32_t ymm_state = 0x06, zmm_state = 0xE6;

inline constexpr auto x86_features = std::to_array<X86Feature>({
    {"sse3", 1, X86Feature::Ecx, 0},
    {"ssse3", 1, X86Feature::Ecx, 9},
    {"fma", 1, X86Feature::Ecx, 12, ymm_state},
    {"sse4.1", 1, X86Feature::Ecx, 19},
    {"sse4.2", 1, X86Feature::Ecx, 20},
    {"popcnt", 1, X86Feature::Ecx, 23},
    {"avx", 1, X86Feature::Ecx, 28, ymm_state},
    {"f16c", 1, X86Feature::Ecx, 29, ymm_state},
    {"bmi", 7, X86Feature::Ebx, 3},
    {"avx2", 7, X86Feature::Ebx, 5, ymm_state},
    {"bmi2", 7, X86Feature::Ebx, 8},
    {"avx512f", 7, X86Feature::Ebx, 16, zmm_state},
    {"avx512dq", 7, X86Feature::Ebx, 17, zmm_state},
    {"avx512cd", 7, X86Feature::Ebx, 28, zmm_state},
    {"avx512bw", 7, X86Feature::Ebx, 30, zmm_state},
    {"avx512vl", 7, X86Feature::Ebx, 31, zmm_state},
    {"avx512vnni", 7, X86Feature::Ecx, 11, zmm_state},
    {"avxvnni", 7, X86Feature::Eax, 4, ymm_state, 1},
    {"avx512bf16", 7, X86Feature::Eax, 5, zmm_state, 1},
});

}  // namespace Mln
