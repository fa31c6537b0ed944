#include "codegen/variant.hpp"

#include <algorithm>

namespace Mln {

std::vector<std::string> extensions_of(std::span<const Variant> variants) {
    std::vector<std::string> all;
    for (const Variant& variant : variants)
        for (const std::string& feature : variant.target.features)
            if (std::ranges::count(all, feature) == 0) all.push_back(feature);
    return all;
}

uint64_t bits_among(std::span<const std::string> extensions, const Target& target) {
    uint64_t bits = 0;
    for (const std::string& feature : target.features)
        bits |= uint64_t{1} << (std::ranges::find(extensions, feature) - extensions.begin());
    return bits;
}

}  // namespace Mln
