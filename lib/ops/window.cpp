#include "ops/window.hpp"

#include <algorithm>

#include "graph/graph.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

/// (x / a + c) / b as (x + a * c) / (a * b), for constants.
std::optional<Index> merged_quotients(const Atom& outer) {
    if (outer.kind != Atom::Kind::Quotient) return std::nullopt;
    const Index inner(std::vector{outer.left.terms().front()}), rest = outer.left - inner;
    if (!inner.atom() || inner.atom()->kind != Atom::Kind::Quotient || !rest.constant()) return std::nullopt;
    const Index& divisor = inner.atom()->right;
    return divisor.constant() ? std::optional((inner.atom()->left + divisor * rest) / (divisor * outer.right))
                              : std::nullopt;
}

}  // namespace

std::vector<int64_t> numbers_attribute(const Node& node, const std::string& name, size_t count, int64_t least) {
    std::vector<int64_t> values = node.integers(name);
    if (values.size() != count || std::ranges::min(values) < least)
        fail("its {} must be {} integers of at least {}, not {}", name, count, least, text_of(node.extents(name)));
    return values;
}

const Shape& offsets_attribute(const Inference& inference, const std::string& name, size_t count) {
    const Shape& values = inference.node.extents(name);
    if (values.size() != count) fail("its {} must be {} integers, not {}", name, count, text_of(values));
    for (const Index& value : values)
        for (const std::string& dimension : value.variables())
            if (!inference.graph.ranges().declares(dimension)) fail("dimension {} is not declared", dimension);
    return values;
}

Shape spatial(const Shape& shape) {
    return {shape.begin() + 1, shape.end() - 1};
}

Shape image_shape(const Index& batch, Shape space, const Index& channels) {
    space.insert(space.begin(), batch);
    space.push_back(channels);
    return space;
}

std::vector<std::string> image_axes(size_t rank) {
    std::vector<std::string> names{"n", "z", "y", "x", "c"};
    names.erase(names.begin() + 1, names.end() + 1 - static_cast<int64_t>(rank));
    return names;
}

Window Window::of(const Node& node, Shape size) {
    const size_t rank = size.size();
    Window window{std::move(size), numbers_attribute(node, "strides", rank, 1),
                  numbers_attribute(node, "dilations", rank, 1), Shape(2 * rank)};
    if (node.attributes.contains("padding")) window.padding = node.extents("padding");
    const auto is_negative = [](const Index& side) { return side.constant().value_or(0) < 0; };
    if (window.padding.size() != 2 * rank || std::ranges::any_of(window.padding, is_negative))
        fail("its padding must be {} integers of at least 0, not {}", 2 * rank, text_of(window.padding));
    window.ceil_mode = node.attributes.contains("ceil_mode") && node.integer("ceil_mode") != 0;
    window.flat_extents = node.attributes.contains("flat_extents") && node.integer("flat_extents") != 0;
    return window;
}

Index Window::places(size_t axis, const Index& extent) const {
    // The clamp below covers that of an earlier window. Nested, they would make a deep network's extents hard to bound.
    if (const Atom* clamp = extent.atom(); clamp && clamp->kind == Atom::Kind::Max && clamp->left == 0)
        if (flat_extents && places(axis, 0) == 0) return places(axis, clamp->right).rewrite(merged_quotients);
    const Index room = extent + before(axis) + after(axis) - reach(axis);
    if (!ceil_mode || strides[axis] == 1) return max(room / strides[axis] + 1, 0);
    const Index last_start = min(room + strides[axis] - 1, extent + before(axis) - 1);
    return max(last_start / strides[axis] + 1, 0);
}

Shape Window::same_padding(const Shape& space, bool odd_before) const {
    Shape sides(2 * rank());
    for (size_t axis = 0; axis < rank(); ++axis) {
        if (reach(axis) == 1) continue;
        const Index total = (space[axis] - 1) / strides[axis] * strides[axis] + reach(axis) - space[axis];
        sides[axis] = (max(total, 0) + odd_before) / 2;
        // A symbolic total is not clamped, so that it cancels in the count of places.
        const Index rest = total - sides[axis];
        sides[rank() + axis] = rest.constant() ? max(rest, 0) : rest;
    }
    return sides;
}

Shape Window::padded(const Shape& image) const {
    Shape shape = image;
    for (size_t axis = 0; axis < rank(); ++axis) shape[axis + 1] = image[axis + 1] + before(axis) + after(axis);
    return shape;
}

Shape Window::unpadded(Shape at) const {
    for (size_t axis = 0; axis < rank(); ++axis) at[axis + 1] = at[axis + 1] - before(axis);
    return at;
}

Shape Window::tap(Shape at, const Shape& offset, const Index& channel) const {
    for (size_t axis = 0; axis < rank(); ++axis)
        at[axis + 1] = at[axis + 1] * strides[axis] + offset[axis] * dilations[axis];
    at.back() = channel;
    return at;
}

std::vector<Axis> Window::taps(const Shape& extents) {
    const std::vector<std::string> names = image_axes(extents.size() + 2);
    std::vector<Axis> axes;
    axes.reserve(extents.size());
    for (size_t axis = 0; axis < extents.size(); ++axis) axes.push_back({"k" + names[axis + 1], extents[axis]});
    return axes;
}

Shape Window::result(Inference& inference, const Shape& image, const Index& channels) const {
    offsets_attribute(inference, "padding", 2 * rank());
    Shape space = spatial(padded(image));
    for (size_t axis = 0; axis < rank(); ++axis) {
        const Index needed = reach(axis) - (ceil_mode ? strides[axis] - 1 : 0);
        inference.require_equal(needed, min(needed, space[axis]),
                                "the window's extent and the part of it that fits the padded image");
        space[axis] = places(axis, image[axis + 1]);
    }
    return image_shape(image[0], space, channels);
}

}  // namespace Mln
