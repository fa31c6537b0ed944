#include "support/cache/settings.hpp"

#include <charconv>
#include <cstdlib>
#include <map>

#include "support/diagnostic.hpp"
#include "support/letter_case.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

constexpr const char *switch_variable = "MLN_BUILD_CACHE", *size_variable = "MLN_CACHE_SIZE";

std::string_view value_of(const char* variable, const char* otherwise) {
    const char* value = std::getenv(variable);
    return value && *value ? value : otherwise;
}

[[noreturn]] void refuse_value(const char* variable, std::string_view value, const std::string& advice) {
    throw Error(
        Diagnostic{fmt::format("the environment variable {} cannot be {}", variable, quote(value)), {}, {advice}});
}

}  // namespace

std::string_view name_of(CacheKind kind) {
    return std::array{"packages", "kernels", "weights", "builds"}.at(static_cast<size_t>(kind));
}

bool is_cached(CacheKind kind) {
    const std::string_view value = value_of(switch_variable, "on");
    if (value != "on" && value != "packages" && value != "off")
        refuse_value(switch_variable, value, "set it to on, packages or off");
    return value == "on" || (value == "packages" && kind == CacheKind::Packages);
}

uint64_t cache_limit() {
    static const std::map<std::string, uint64_t> units{{"", 1},
                                                       {"b", 1},
                                                       {"kb", 1000},
                                                       {"kib", 1ULL << 10},
                                                       {"mb", 1000'000},
                                                       {"mib", 1ULL << 20},
                                                       {"gb", 1000'000'000},
                                                       {"gib", 1ULL << 30}};
    const std::string_view value = value_of(size_variable, "10GB");
    uint64_t count = 0, bytes = 0;
    const char* digits_end = std::from_chars(value.data(), value.data() + value.size(), count).ptr;
    std::string unit = lower_case(value.substr(digits_end - value.data()));
    std::erase(unit, ' ');
    if (count == 0 || !units.contains(unit) || __builtin_mul_overflow(count, units.at(unit), &bytes))
        refuse_value(size_variable, value, "give a whole size above 0, such as 500MB, 20GB or 2GiB");
    return bytes;
}

void turn_cache_off() {
    setenv(switch_variable, "off", 1);
}

}  // namespace Mln
