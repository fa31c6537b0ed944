// Resamples a tensor along any of its axes, in all the ways that Resize has.
#pragma once

#include "frontend/onnx/rules/interpolation.hpp"

namespace Mln::Onnx::Resize {

/// How positions in the result map to positions in the input.
enum class Mapping { HalfPixel, Symmetric, PyTorch, AlignCorners, Asymmetric, HalfPixelForNearest, Crop };
/// `Legacy` rounds up along an axis that shrinks, and otherwise down.
enum class Rounding { HalfDown, HalfUp, Floor, Ceil, Legacy };
enum class Mode { Nearest, Linear, Cubic };

struct Method {
    Mode mode = Mode::Nearest;
    Mapping mapping = Mapping::Asymmetric;
    Rounding rounding = Rounding::Legacy;
    Filter filter;
    bool antialias = false, exclude_outside = false;
    double extrapolation = 0;
};

/// What becomes of one axis.
struct Change {
    int64_t axis;
    Index from, to;
    std::optional<double> scale;   ///< Only where it is not just to / from.
    std::optional<Tensor> region;  ///< The start and the end, for Mapping::Crop.
};

Tensor resized(const Tensor& x, std::vector<Change> changes, const Method& method);

}  // namespace Mln::Onnx::Resize
