// Which axes a reshape splits or merges, and which it leaves alone.
#pragma once

#include "support/index.hpp"

namespace Mln {

/// Neighbouring axes of a shape, from `first` up to `last`.
struct AxisRun {
    size_t first = 0, last = 0;

    std::span<const Index> of(const Shape& shape) const { return std::span(shape).subspan(first, last - first); }
};

/// Axes before and after a reshape that hold the same elements. An axis of extent 1 may pair with none.
struct AxisGroup {
    AxisRun from, to;
};

/// The smallest such groups, in order.
std::vector<AxisGroup> axis_groups(const Shape& from, const Shape& to);

/// For an operand that broadcasts to `from`, the shape in which its elements broadcast to `to` in the same way. There
/// is none if it varies along only some axes of a group.
std::optional<Shape> regrouped(Shape operand, const Shape& from, const Shape& to);

}  // namespace Mln
