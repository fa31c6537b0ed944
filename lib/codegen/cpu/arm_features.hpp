// The AArch64 extensions that generated code may use, and where Linux reports each.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace Mln {

struct ArmFeature {
    /// The arguments of getauxval.
    enum Word : uint64_t { Hwcap = 16, Hwcap2 = 26 };

    std::string_view name;
    Word word;
    int bit;
};

inline constexpr auto arm_features = std::to_array<ArmFeature>({
    {"dotprod", ArmFeature::Hwcap, 20},
    {"bf16", ArmFeature::Hwcap2, 14},
});

}  // namespace Mln
