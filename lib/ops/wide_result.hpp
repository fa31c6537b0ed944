// A contraction with `wide_result = 1` multiplies 16-bit floats, and has its other operands and its result in f32.
#pragma once

#include <algorithm>

#include "ops/families.hpp"

namespace Mln {

inline AttributeSpec wide_result_attribute() {
    return {"wide_result", int64_t{0}};
}

inline bool has_wide_result(const Node& node) {
    return node.attributes.contains("wide_result") && node.integer("wide_result") != 0;
}

/// Checks the types of the operands, of which the first `factors` are multiplied.
inline DType wide_result_dtype(const Inference& inference, size_t factors) {
    const std::span operands = inference.operands;
    const DType narrow = operands[0].dtype;
    const auto all_are = [](std::span<const TensorType> types, DType dtype) {
        return std::ranges::all_of(types, [&](const TensorType& type) { return type.dtype == dtype; });
    };
    if (!is_float(narrow) || bits_of(narrow) != 16 || !all_are(operands.first(factors), narrow) ||
        !all_are(operands.subspan(factors), DType::Float32))
        fail("with wide_result, its first {} operands must be all f16 or all bf16, and any other f32", factors);
    return DType::Float32;
}

}  // namespace Mln
