// Further operations that only choose, reorder or surround elements.
#include <mln/sdk/functional.hpp>

#include <algorithm>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

Tensor surround(Emitter& emit, const Tensor& input, const Shape& before, const Shape& after,
                const PadOptions& options) {
    Attributes attributes{{"before", emit.indices(before)}, {"after", emit.indices(after)}};
    if (options.mode == PaddingMode::Constant)
        return emit.main(Opcode::PadV2, {input, emit.scalar(options.value, input.dtype())}, attributes);
    attributes["mode"] = options.mode == PaddingMode::Reflect     ? "reflect"
                         : options.mode == PaddingMode::Replicate ? "edge"
                                                                  : "wrap";
    return emit.main(Opcode::MirrorPad, {input}, attributes);
}

Tensor cropped(Emitter& emit, const Tensor& input, const Shape& before, const Shape& after) {
    Shape size = input.shape();
    for (size_t axis = 0; axis < size.size(); ++axis) size[axis] = size[axis] - before[axis] - after[axis];
    if (emit.indices(size) == emit.indices(input.shape())) return input;
    return emit.helper(Opcode::Slice, {input}, {{"begin", emit.indices(before)}, {"size", emit.indices(size)}});
}

}  // namespace

Tensor Flatten::build(Operations& operations, const Tensor& input, int64_t first, int64_t last) {
    return Emitter::run(operations, "flatten", {input}, [&](Emitter& emit) {
        const Tensor ranked = input.shape().empty() ? emit.reshape(input, {1}) : input;
        const size_t begin = axis_of(ranked, first), end = axis_of(ranked, last) + 1;
        if (begin >= end) fail("axis {} comes after axis {}", first, last);
        Shape shape = ranked.shape();
        shape[begin] = size_of(shape, begin, end);
        shape.erase(shape.begin() + static_cast<ptrdiff_t>(begin) + 1, shape.begin() + static_cast<ptrdiff_t>(end));
        return emit.main(Opcode::Reshape, {ranked}, {{"shape", emit.indices(shape)}});
    });
}

Tensor Squeeze::build(Operations& operations, const Tensor& input, std::optional<int64_t> axis) {
    return Emitter::run(operations, "squeeze", {input}, [&](Emitter& emit) {
        if (axis && input.extent(*axis) != 1) return input;
        return emit.main(Opcode::Squeeze, {input}, {{"axes", axis ? Mln::Shape{*axis} : Mln::Shape{}}});
    });
}

Tensor Unsqueeze::build(Operations& operations, const Tensor& input, int64_t axis) {
    return Emitter::run(operations, "unsqueeze", {input}, Opcode::ExpandDims, {{"axis", axis}});
}

Tensor Flip::build(Operations& operations, const Tensor& input, const Options& axes) {
    return Emitter::run(operations, "flip", {input}, Opcode::ReverseV2,
                        {{"axes", Mln::Shape(axes.begin(), axes.end())}});
}

Tensor StridedSlice::build(Operations& operations, const Tensor& input, int64_t axis, const Extent& start,
                           const Extent& count, int64_t step) {
    return Emitter::run(operations, "strided_slice", {input}, [&](Emitter& emit) {
        const size_t at = axis_of(input, axis);
        Shape size = input.shape(), begin(size.size(), 0), strides(size.size(), 1);
        begin[at] = start.constant().value_or(0) < 0 ? size[at] + start : start;
        size[at] = count;
        strides[at] = step;
        return emit.main(
            Opcode::StridedSlice, {input},
            {{"begin", emit.indices(begin)}, {"size", emit.indices(size)}, {"strides", emit.indices(strides)}});
    });
}

Tensor Unfold::build(Operations& operations, const Tensor& input, int64_t axis, int64_t size, int64_t step) {
    return Emitter::run(operations, "unfold", {input}, [&](Emitter& emit) {
        const Extent length = input.extent(axis);
        if (size < 1 || step < 1) fail("its size and step must be above 0, not {} and {}", size, step);
        if (length.constant().value_or(size) < size) fail("a window of {} does not fit in {}", size, length.text());
        const Extent count = (length - size) / step + 1;
        const Tensor starts = emit.reshape(emit.positions(count, 0, step), {count, 1});
        const Tensor places = emit.helper(Opcode::Add, {starts, emit.positions(size)});
        const Tensor windows = emit.main(Opcode::Gather, {input, places}, {{"axis", axis}});
        Mln::Shape order = axes_in_order(windows);
        const auto within = order.begin() + static_cast<ptrdiff_t>(axis_of(input, axis)) + 1;
        std::rotate(within, within + 1, order.end());
        return emit.permute(windows, order);
    });
}

Tensor Pad::build(Operations& operations, const Tensor& input, const Options& options) {
    return Emitter::run(operations, "pad", {input}, [&](Emitter& emit) {
        const size_t rank = input.shape().size(), count = options.sides.size();
        if (count % 2 != 0 || count > 2 * rank)
            fail("it needs two sides for each of at most {} axes, but has {}", rank, count);
        Shape before(rank, 0), after(rank, 0), cut_before(rank, 0), cut_after(rank, 0);
        for (size_t side = 0; side < count; ++side) {
            const size_t axis = rank - 1 - side / 2;
            const Extent& amount = options.sides[side];
            if (amount.constant().value_or(0) >= 0)
                (side % 2 == 0 ? before : after)[axis] = amount;
            else
                (side % 2 == 0 ? cut_before : cut_after)[axis] = 0 - amount;
        }
        // As in PyTorch, a mirror shows what is cut off, and a circle does not.
        if (options.mode == PaddingMode::Circular)
            return surround(emit, cropped(emit, input, cut_before, cut_after), before, after, options);
        return cropped(emit, surround(emit, input, before, after, options), cut_before, cut_after);
    });
}

}  // namespace Mln::Sdk::Functional
