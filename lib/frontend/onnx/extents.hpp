// Inputs that decide shapes, where they may come from data.
#pragma once

#include "frontend/import/estimate.hpp"
#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

/// As Call::extents, but elements may come from data if the model bounds them. They must then be at least `least`.
inline Shape bounded_extents(const Call& call, size_t position, int64_t least = 0) {
    const std::optional<Shape> found = find_extents(call.input(position), least);
    return found ? *found : call.extents(position);
}

}  // namespace Mln::Onnx
