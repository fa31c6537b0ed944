// What the rules that read images between their samples share.
#pragma once

#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

/// The floats to compute with for elements of this tensor: f64 for f64, and otherwise f32.
DType arithmetic_dtype(const Tensor& x);
/// The nearest subscripts of an axis of this extent, as i64, to whole numbers of any type.
Tensor clamp_position(const Tensor& position, const Index& extent);
/// Whether 0 <= position <= extent - 1.
Tensor is_inside(const Tensor& position, const Index& extent);
/// `x` with axes of extent 1 after it, so that its first axis meets `axis` of a tensor of that rank.
Tensor spread_from(const Tensor& x, int64_t axis, int64_t rank);

/// How much a sample counts at some distance.
struct Filter {
    std::optional<double> cubic;  ///< The coefficient of Keys's cubic convolution. Without it the filter is linear.

    /// The distance from which the weight is 0.
    int64_t radius() const { return cubic ? 2 : 1; }
    Tensor weight(const Tensor& offset) const;
};

/// samples * weights, but a sample of no weight gives 0 even if it is not finite.
Tensor weighted(const Tensor& samples, const Tensor& weights);

/// One of the samples that a position is made from, as a part of a row's number.
struct Tap {
    Tensor offset, weight;
};
using Taps = std::vector<Tap>;

/// tap(whole position, weight) for each sample within the filter's reach.
Taps taps_around(const Tensor& position, const Filter& filter,
                 const std::function<Tap(const Tensor&, const Tensor&)>& tap);

/// An image as a table with a row of channels for each position and group of channels.
struct Pixels {
    Shape space;
    Shape strides;  ///< In rows: of the batch, of each spatial axis, and of the groups.
    Tensor table;

    explicit Pixels(const Tensor& image, int64_t groups = 1);

    Tensor rows(size_t axis, const Tensor& subscripts) const;
    /// For whole positions along a spatial axis. What is outside the image is 0.
    Tap tap(size_t axis, const Tensor& position, const Tensor& weight) const;
    /// The weighted samples for every choice of a tap on each axis, with an axis of channels at the end.
    Tensors terms(const Tap& origin, const std::vector<Taps>& axes) const;
};

}  // namespace Mln::Onnx
