// Operators that cut, join and pad.
#include <algorithm>

#include "frontend/import/estimate.hpp"
#include "frontend/onnx/rules/common.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

Integers optional_integers(const Call& call, size_t position) {
    return call.optional(position) ? call.integers(position) : Integers{};
}

Outputs concat(const Call& call) {
    Tensors parts = call.inputs();
    const int64_t axis = call.int_attribute("axis");
    // Exporters start a list with an empty vector, whatever its parts are to be.
    const auto adds_nothing = [&](const Tensor& part) { return part.shape() == Shape{0} || part.extent(axis) == 0; };
    if (!std::ranges::all_of(parts, adds_nothing)) std::erase_if(parts, adds_nothing);
    return concatenate(parts, axis);
}

/// Sizes that come from data are bounded by what they divide.
Shape given_sizes(const Call& call, int64_t most) {
    const Tensor sizes = call.input(1);
    const std::optional<Shape> known = call.builder().known_integers(sizes);
    return known ? *known : find_extents(minimum(sizes, scalar_of(call.builder(), most, sizes.dtype()))).value();
}

Shape split_sizes(const Call& call, const Tensor& x, int64_t axis) {
    const auto count = static_cast<int64_t>(call.output_count());
    if (count == 0 || call.int_attribute("num_outputs", count) != count)
        fail("its num_outputs is not the number of its outputs, {}", count);
    if (const Integers sizes = call.ints_attribute("split"); !sizes.empty()) return as_shape(sizes);
    if (call.optional(1) && call.input(1).size() != 0) return given_sizes(call, longest(x, axis));
    const Index& length = x.extent(axis);
    const Ranges& ranges = call.builder().ranges();
    if (call.opset() < 18) return Shape(count, ranges.simplify(length / count));
    const auto end = [&](int64_t parts) {
        return parts == count ? length : ranges.simplify(min(ceil_div(length, count) * parts, length));
    };
    Shape sizes(count);
    for (int64_t part = 0; part < count; ++part) sizes[part] = end(part + 1) - end(part);
    return sizes;
}

Outputs split(const Call& call) {
    const Tensor x = call.input(0);
    const int64_t axis = x.axis(call.int_attribute("axis", 0));
    const Shape sizes = split_sizes(call, x, axis);
    if (sizes.size() != call.output_count()) fail("it has {} sizes for {} outputs", sizes.size(), call.output_count());
    return parts_along(x, axis, sizes);
}

/// Unlike Python, ONNX starts a backward slice at the first element if its start lies before that.
Stretch known_stretch(const Tensor& x, int64_t axis, Index start, const Index& stop, int64_t step) {
    const Ranges& ranges = x.builder().ranges();
    const int64_t most = longest(x, axis);
    if (start.constant()) start = std::clamp(*start.constant(), -most, most);
    if (step < 0) start = ranges.simplify(max(start, -x.extent(axis)));
    return stretch_of(x.builder(), x.extent(axis), start, stop, step);
}

/// The same where an end comes from data.
Stretch found_stretch(const Tensor& x, int64_t axis, const Tensor& start, const Tensor& stop, int64_t step) {
    Builder& builder = x.builder();
    const Tensor length = scalar_of(builder, x.extent(axis)), stride = scalar_of(builder, std::abs(step));
    const auto placed = [&](const Tensor& end, double least) {
        return clamp(select(less(end, 0.0), end + length, end), least, step > 0 ? length : length - 1.0);
    };
    const Tensor first = placed(start, 0), last = placed(stop, step > 0 ? 0 : -1);
    const Tensor size = (maximum(step > 0 ? last - first : first - last, 0.0) + stride - 1.0) / stride;

    const int64_t room = longest(x, axis);
    const Estimate reach = estimate(step > 0 ? stop - start : start - stop)[0];
    const int64_t span = reach.least.value_or(-1) >= 0 ? std::min(reach.most.value_or(room), room) : room;
    const int64_t most = *ceil_div(span, std::abs(step)).constant();
    const std::optional<Shape> known = builder.known_integers(first);
    const Index begin = known ? max(known->at(0), 0) : builder.find_extent(maximum(first, 0.0), 0, room);
    // x[i:i + 1] picks one position, and what follows counts on its extent being literally 1.
    const bool picks_one = reach.exact == Index(1) && most == 1;
    const Index found = builder.find_extent(size, picks_one, most);
    return {begin, picks_one ? 1 : found};
}

Outputs slice_rule(const Call& call) {
    Builder& builder = call.builder();
    const bool by_inputs = call.opset() >= 10;
    if (!by_inputs && !(call.has("starts") && call.has("ends"))) fail("it needs the attributes starts and ends");
    const auto list = [&](size_t position, const char* name) {
        return by_inputs ? call.input(position) : builder.extents(as_shape(call.ints_attribute(name)));
    };
    Tensor x = call.input(0);
    const Tensor starts = list(1, "starts"), stops = list(2, "ends");
    const std::vector<Estimate> from = estimate(starts), to = estimate(stops);
    const Integers given = by_inputs ? optional_integers(call, 3) : call.ints_attribute("axes");
    Integers axes = listed_axes(x, given);
    if (given.empty() && from.size() < axes.size()) axes.resize(from.size());
    Integers steps = optional_integers(call, 4);
    if (steps.empty()) steps.assign(axes.size(), 1);
    if (from.size() != axes.size() || to.size() != axes.size() || steps.size() != axes.size())
        fail("its starts, ends, axes and steps differ in length");

    for (int64_t i = 0; i < std::ssize(axes); ++i) {
        if (steps[i] == 0) fail("its step is 0");
        const int64_t most = std::max<int64_t>(longest(x, axes[i]), 1), step = std::clamp(steps[i], -most, most);
        const Stretch stretch = from[i].exact && to[i].exact
                                    ? known_stretch(x, axes[i], *from[i].exact, *to[i].exact, step)
                                    : found_stretch(x, axes[i], element_of(starts, i), element_of(stops, i), step);
        x = slice(x, axes[i], stretch.begin, stretch.size, step);
    }
    return x;
}

/// A tensor, and the borders that are still to be put around it.
struct Bordered {
    Tensor inner;
    Shape before, after;

    explicit Bordered(const Tensor& x) : inner(x), before(x.rank()), after(x.rank()) {}

    /// A negative margin cuts the tensor, and once that is gone, the other border.
    void set_margins(int64_t axis, const Index& front, const Index& back) {
        const Ranges& ranges = inner.builder().ranges();
        const Index length = inner.extent(axis), total = front + length + back;
        if (ranges.proves_at_most(total, -1)) fail("it removes more than axis {} has", axis);
        const Index begin = ranges.simplify(min(max(-front, 0), length));
        const Index kept = ranges.simplify(max(min(length + back, length) - begin, 0));
        before[axis] = ranges.simplify(back.constant() >= 0 ? max(front, 0) : min(max(front, 0), total));
        after[axis] = total - kept - before[axis];
        inner = slice(inner, axis, begin, kept);
    }
};

Operand pad_value(const Call& call) {
    if (call.opset() < 11) return call.real_attribute("value", 0);
    return call.optional(2) && call.input(2).size() != 0 ? Operand(call.input(2)) : 0.0;
}

Outputs pad_rule(const Call& call) {
    const Tensor x = call.input(0);
    int64_t deepest_cut = 0;
    for (int64_t axis = 0; axis < x.rank(); ++axis) deepest_cut = std::max(deepest_cut, longest(x, axis));
    const Shape pads =
        call.opset() < 11 ? as_shape(call.ints_attribute("pads")) : bounded_extents(call, 1, -deepest_cut);
    const Integers axes = listed_axes(x, optional_integers(call, 3));
    if (pads.size() != 2 * axes.size()) fail("it has {} pads for {} axes", pads.size(), axes.size());
    Bordered bordered(x);
    for (size_t i = 0; i < axes.size(); ++i) bordered.set_margins(axes[i], pads[i], pads[axes.size() + i]);

    const Operand value = pad_value(call);
    const std::string mode = call.text_attribute("mode", "constant");
    if (mode == "constant") return pad(bordered.inner, bordered.before, bordered.after, value);
    if (mode != "reflect" && mode != "edge" && mode != "wrap")
        fail("its mode is {}, not constant, reflect, edge or wrap", quote(mode));
    return emit(Opcode::MirrorPad, {bordered.inner},
                {{"before", bordered.before}, {"after", bordered.after}, {"mode", mode}});
}

Outputs center_crop_pad(const Call& call) {
    const Tensor x = call.input(0);
    const Shape sizes = bounded_extents(call, 1);
    const Integers axes = listed_axes(x, call.ints_attribute("axes"));
    if (sizes.size() != axes.size()) fail("it has {} sizes for {} axes", sizes.size(), axes.size());
    Bordered bordered(x);
    for (size_t i = 0; i < axes.size(); ++i) {
        const Index growth = sizes[i] - x.extent(axes[i]);
        const Index front = call.builder().ranges().simplify(max(growth, 0) / 2 - max(-growth, 0) / 2);
        bordered.set_margins(axes[i], front, growth - front);
    }
    return pad(bordered.inner, bordered.before, bordered.after);
}

}  // namespace

Rules slicing_rules() {
    return {
        {"Concat", 4, concat},
        {"Split", 2, split},
        {"Slice", 1, slice_rule,
         "The axes and steps must be constant. `x[i:i + 1]` with `i` from data must not be empty."},
        {"Pad", 2, pad_rule, sizes_need_bounds},
        {"CenterCropPad", 18, center_crop_pad, sizes_need_bounds},
    };
}

}  // namespace Mln::Onnx
