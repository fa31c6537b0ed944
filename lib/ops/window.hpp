// The geometry of a window that slides over images, for any count of spatial axes. An image has its batch first and
// its channels last.
#pragma once

#include "graph/lowering.hpp"
#include "graph/operator.hpp"

namespace Mln {

/// An attribute of `count` constants, none below `least`.
std::vector<int64_t> numbers_attribute(const Node& node, const std::string& name, size_t count, int64_t least);
/// An attribute of `count` integers that may use the graph's dimensions.
const Shape& offsets_attribute(const Inference& inference, const std::string& name, size_t count);

/// The axes between the first and the last, of an image or of a filter.
Shape spatial(const Shape& shape);
Shape image_shape(const Index& batch, Shape space, const Index& channels);
/// Names for the loops over an image of this rank.
std::vector<std::string> image_axes(size_t rank);

struct Window {
    Shape size;
    std::vector<int64_t> strides, dilations;
    /// Before each axis, then after each. Where it is symbolic it may turn out negative, and then cuts the image.
    Shape padding;
    /// A last window may overhang the padding, as long as it starts before the image ends.
    bool ceil_mode = false;
    /// Spells the same extents without nesting those of earlier windows, which is much quicker to reason about. It is
    /// not an operator's default, because stored records depend on how their graphs' extents are spelt.
    bool flat_extents = true;

    /// From the node's attributes, which this checks. One that its operator lacks has no effect.
    static Window of(const Node& node, Shape size);

    size_t rank() const { return size.size(); }
    const Index& before(size_t axis) const { return padding[axis]; }
    const Index& after(size_t axis) const { return padding[rank() + axis]; }
    /// From the first tap to the last.
    Index reach(size_t axis) const { return (size[axis] - 1) * dilations[axis] + 1; }
    /// How many places the window takes along an axis of the image that has this extent.
    Index places(size_t axis, const Index& extent) const;

    /// The padding, known as SAME, that gives ceil(extent / stride) places on each axis. An odd one out goes after the
    /// image unless `odd_before`.
    Shape same_padding(const Shape& space, bool odd_before = false) const;

    Shape padded(const Shape& image) const;
    /// Turns subscripts in the padded image into those in the image.
    Shape unpadded(Shape at) const;
    /// The subscripts in the padded image of a tap of the window at a result's position.
    Shape tap(Shape at, const Shape& offset, const Index& channel) const;
    /// The loops over a window of these extents.
    static std::vector<Axis> taps(const Shape& extents);
    /// The shape of the result. Requires that the window fits.
    Shape result(Inference& inference, const Shape& image, const Index& channels) const;
};

}  // namespace Mln
