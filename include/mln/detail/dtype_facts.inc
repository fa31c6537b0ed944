// Defines what <mln/dtype.hpp> declares. One source of mlnc includes it, and one of each orchestration.
#include <mln/dtype.hpp>

#include <array>

namespace Mln {
namespace {

enum class Family { Float, Signed, Unsigned };

struct Facts {
    std::string_view name;
    int bits;
    Family family;
};

// In the order of DType.
constexpr std::array<Facts, 15> facts{{
    {"f32", 32, Family::Float},
    {"f16", 16, Family::Float},
    {"i32", 32, Family::Signed},
    {"i16", 16, Family::Signed},
    {"i8", 8, Family::Signed},
    {"i4", 4, Family::Signed},
    {"u32", 32, Family::Unsigned},
    {"u8", 8, Family::Unsigned},
    {"u4", 4, Family::Unsigned},
    {"bf16", 16, Family::Float},
    {"f64", 64, Family::Float},
    {"i64", 64, Family::Signed},
    {"u64", 64, Family::Unsigned},
    {"u16", 16, Family::Unsigned},
    {"bool", 8, Family::Unsigned},
}};

const Facts& facts_of(DType dtype) {
    return facts.at(static_cast<size_t>(dtype));
}

}  // namespace

std::string_view name_of(DType dtype) {
    return facts_of(dtype).name;
}

std::optional<DType> parse_dtype(std::string_view name) {
    for (size_t i = 0; i < facts.size(); ++i)
        if (facts[i].name == name) return static_cast<DType>(i);
    return std::nullopt;
}

int bits_of(DType dtype) {
    return facts_of(dtype).bits;
}

bool is_float(DType dtype) {
    return facts_of(dtype).family == Family::Float;
}

bool is_signed(DType dtype) {
    return facts_of(dtype).family != Family::Unsigned;
}

}  // namespace Mln
