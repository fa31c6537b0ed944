// Slices. Where one starts or ends may depend on data, as it does in the loops that converters write for layers.
#include <algorithm>
#include "frontend/circle/rule.hpp"

namespace Mln::Circle {
namespace {

/// An element of a vector of positions.
struct Position {
    Tensor scalar;  ///< An i64.
    std::optional<Index> known;
};

/// The elements as scalars. Those of a joined vector come from its parts, so that each that is known stays so.
Tensors elements_of(const Tensor& vector) {
    Builder& builder = vector.builder();
    const Node& node = builder.graph().producer(vector.value());
    Tensors elements;
    if (vector.rank() == 1 && (node.opcode == Opcode::Pack || node.opcode == Opcode::Concatenation)) {
        for (const Value part : node.operands)
            for (const Tensor& element : elements_of({builder, part})) elements.push_back(element);
        return elements;
    }
    constexpr int64_t most_positions = 32;
    const int64_t count = as_integers({vector.size()}, "the count of its positions")[0];
    if (count > most_positions) fail("it has {} positions", count);
    for (int64_t i = 0; i < count; ++i) elements.push_back(reshape(slice(reshape(vector, {count}), 0, i, 1), {}));
    return elements;
}

std::vector<Position> positions_of(const Tensor& vector) {
    Builder& builder = vector.builder();
    if (is_float(vector.dtype())) fail("its positions must be integers");
    std::vector<Position> positions;
    if (const std::optional<Shape> all = builder.known_integers(vector)) {
        for (const Index& known : *all) positions.push_back({scalar_of(builder, known), known});
        return positions;
    }
    for (const Tensor& element : elements_of(vector)) {
        const std::optional<Shape> known = builder.known_integers(element);
        positions.push_back({cast(element, DType::Int64), known ? std::optional(known->at(0)) : std::nullopt});
    }
    return positions;
}

/// Collects what is taken from each axis. Those whose positions are known share one node.
class Selection {
public:
    explicit Selection(const Tensor& x) : x_(x), begins_(x.rank(), 0), sizes_(x.shape()), steps_(x.rank(), 1) {}

    void take(int64_t axis, const Stretch& stretch, int64_t step = 1) {
        begins_[axis] = stretch.begin, sizes_[axis] = stretch.size, steps_[axis] = step;
    }

    void take(int64_t axis, const Tensor& first, const Index& count, int64_t step = 1) {
        x_ = gather(x_, iota(x_.builder(), count) * static_cast<double>(step) + first, axis);
        sizes_[axis] = count;
    }

    Index find_count(int64_t axis, const Tensor& count) const {
        return x_.builder().find_extent(count, 0, x_.builder().ranges().upper_bound(x_.extent(axis)).value());
    }

    const Index& size(int64_t axis) const { return sizes_[axis]; }

    Tensor result() const {
        if (steps_ != Shape(steps_.size(), 1))
            return emit(Opcode::StridedSlice, {x_}, {{"begin", begins_}, {"size", sizes_}, {"strides", steps_}});
        if (begins_ == Shape(begins_.size(), 0) && sizes_ == x_.shape()) return x_;
        return emit(Opcode::Slice, {x_}, {{"begin", begins_}, {"size", sizes_}});
    }

private:
    Tensor x_;
    Shape begins_, sizes_, steps_;
};

Outputs plain_slice(const Call& call) {
    const Tensor x = call.input(0);
    const std::vector<Position> begins = positions_of(call.input(1)), sizes = positions_of(call.input(2));
    if (std::ssize(begins) != x.rank() || std::ssize(sizes) != x.rank())
        fail("it needs a beginning and a size for each axis of {}", text_of(x.shape()));
    Selection selection(x);
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
        const Position &begin = begins[axis], &size = sizes[axis];
        const bool to_the_end = size.known == Index(-1);
        if (begin.known && size.known) {
            selection.take(axis, {*begin.known, to_the_end ? x.extent(axis) - *begin.known : *size.known});
        } else if (size.known && !to_the_end) {
            selection.take(axis, begin.scalar, *size.known);
        } else {
            const Tensor rest = scalar_of(call.builder, x.extent(axis)) - begin.scalar;
            const Tensor count = select(equal(size.scalar, -1.0), rest, size.scalar);
            selection.take(axis, begin.scalar, selection.find_count(axis, count));
        }
    }
    return selection.result();
}

/// One entry of a Python subscript, as in `begin:end:step`. An end that is left out is the axis's own.
struct Range {
    std::optional<Position> begin, end;
    int64_t step;
    bool end_is_offset;  ///< From where the range begins, once that has been counted from the front and clamped.
};

Tensor from_the_front(const Tensor& position, const Index& length) {
    return select(less(position, 0.0), position + scalar_of(position.builder(), length), position);
}

void take_range(Selection& selection, const Tensor& x, int64_t axis, const Range& range) {
    Builder& builder = x.builder();
    const Index& length = x.extent(axis);
    const auto known = [](const std::optional<Position>& end) { return end ? end->known : std::nullopt; };
    if ((!range.begin || range.begin->known) && (!range.end || range.end->known)) {
        const auto stretch_to = [&](const std::optional<Index>& end) {
            return stretch_of(builder, length, known(range.begin), end, range.step);
        };
        std::optional<Index> end = known(range.end);
        if (end && range.end_is_offset) end = stretch_to(std::nullopt).begin + *end;
        return selection.take(axis, stretch_to(end), range.step);
    }

    const bool forward = range.step > 0;
    const Tensor least = scalar_of(builder, forward ? 0 : -1), most = scalar_of(builder, forward ? length : length - 1);
    const auto clamped = [&](const Tensor& end) { return clamp(from_the_front(end, length), least, most); };
    Tensor first = forward ? least : most, last = forward ? most : least;
    if (range.begin) first = clamped(range.begin->scalar);
    if (range.end) last = clamped(range.end_is_offset ? first + range.end->scalar : range.end->scalar);
    const auto stride = static_cast<double>(std::abs(range.step));
    const Tensor count = maximum(((forward ? last - first : first - last) + (stride - 1)) / stride, 0.0);
    selection.take(axis, first, selection.find_count(axis, count), range.step);
}

void take_element(Selection& selection, const Tensor& x, int64_t axis, const Range& range) {
    const Index& length = x.extent(axis);
    if (range.begin && !range.begin->known) return selection.take(axis, from_the_front(range.begin->scalar, length), 1);
    const Index position = range.begin ? *range.begin->known : 0;
    selection.take(axis, {x.builder().ranges().simplify(position + min(max(-position, 0), 1) * length), 1});
}

std::vector<Range> ranges_of(const Call& call) {
    const auto [no_begin, no_end] = call.options<uint32_t, uint32_t>();
    const bool ends_are_offsets = call.table.scalar<bool>(5);
    const std::vector<Position> begins = positions_of(call.input(1)), ends = positions_of(call.input(2));
    const Integers steps = call.integers(3);
    if (ends.size() != begins.size() || steps.size() != begins.size() || steps.size() > 32)
        fail("it has {} beginnings, {} ends and {} steps", begins.size(), ends.size(), steps.size());
    std::vector<Range> ranges;
    for (size_t i = 0; i < steps.size(); ++i) {
        if (steps[i] == 0 || steps[i] != static_cast<int32_t>(steps[i])) fail("it has a step of {}", steps[i]);
        Range& range = ranges.emplace_back(Range{begins[i], ends[i], steps[i], ends_are_offsets});
        if (no_begin >> i & 1) range.begin.reset();
        if (no_end >> i & 1) range.end.reset();
    }
    return ranges;
}

Outputs strided_slice(const Call& call) {
    const auto [no_begin, no_end, ellipsis, new_axis, shrink] =
        call.options<uint32_t, uint32_t, uint32_t, uint32_t, uint32_t>();
    const Tensor x = call.input(0);
    const std::vector<Range> ranges = ranges_of(call);
    int64_t unnamed = x.rank();
    for (size_t i = 0; i < ranges.size(); ++i) unnamed -= ~(ellipsis | new_axis) >> i & 1;
    if (unnamed < 0) fail("it names more axes than {} has", text_of(x.shape()));

    Selection selection(x);
    Shape shape;
    int64_t axis = 0;
    const auto pass_unnamed = [&] {
        for (; unnamed > 0; --unnamed) shape.push_back(x.extent(axis++));
    };
    for (size_t i = 0; i < ranges.size(); ++i) {
        if (ellipsis >> i & 1) {
            pass_unnamed();
        } else if (new_axis >> i & 1) {
            shape.emplace_back(1);
        } else if (shrink >> i & 1) {
            take_element(selection, x, axis++, ranges[i]);
        } else {
            take_range(selection, x, axis, ranges[i]);
            shape.push_back(selection.size(axis++));
        }
    }
    pass_unnamed();
    return reshape(selection.result(), shape);
}

Outputs reverse_axes(const Call& call) {
    return emit(Opcode::ReverseV2, {call.input(0)}, {{"axes", call.extents(1)}});
}

Outputs reverse_sequence(const Call& call) {
    const auto [sequence_axis, batch_axis] = call.options<int32_t, int32_t>();
    return emit(Opcode::ReverseSequence, {call.input(0), call.input(1)},
                {{"sequence_axis", int64_t{sequence_axis}}, {"batch_axis", int64_t{batch_axis}}});
}

}  // namespace

Rules slicing_rules() {
    return {
        {"SLICE", plain_slice},
        {"STRIDED_SLICE", strided_slice, 32, "its strides must be constant"},
        {"REVERSE_V2", reverse_axes},
        {"REVERSE_SEQUENCE", reverse_sequence, 87},
        {"DYNAMIC_UPDATE_SLICE", directly(Opcode::DynamicUpdateSlice)},
    };
}

}  // namespace Mln::Circle
