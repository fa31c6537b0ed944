#include "runtime/extents.hpp"

#include <algorithm>

#include "artifact/fault.hpp"

namespace Mln {

size_t byte_count(DType dtype, const Extents& shape) {
    int64_t bits = bits_of(dtype);
    for (const int64_t extent : shape) {
        if (extent < 0) fail_with(MLN_WRONG_SHAPE, "{} has a negative extent", type_text(dtype, shape));
        if (__builtin_mul_overflow(bits, extent, &bits))
            fail_with(MLN_WRONG_SHAPE, "{} is too large", type_text(dtype, shape));
    }
    return (static_cast<size_t>(bits) + 7) / 8;
}

std::string type_text(DType dtype, const Extents& shape) {
    return fmt::format("{} [{}]", name_of(dtype),
                       join_as(shape, [](int64_t extent) { return std::to_string(extent); }));
}

Extents extents_of(const Shape& shape, const DimensionValues& values) {
    Extents extents(shape.size());
    std::ranges::transform(shape, extents.begin(), [&](const Index& extent) { return extent.evaluate(values); });
    return extents;
}

}  // namespace Mln
