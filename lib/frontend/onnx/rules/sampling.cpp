// Operators that read images at positions that are data. Each gathers rows of channels, and weighs them.
#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/interpolation.hpp"
#include "frontend/onnx/rules/sliding.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

/// Whole positions as in a mirror at the outermost samples, or with `repeat_edge`, half a step beyond them.
Tensor reflected(const Tensor& position, const Index& extent, bool repeat_edge) {
    const Index period = max(2 * (extent - !repeat_edge), 1);
    const Tensor phase = emit(Opcode::FloorMod, {cast(position, DType::Int64), scalar_of(position.builder(), period)});
    return minimum(phase, scalar_of(position.builder(), period - repeat_edge) - phase);
}

Tensor grid_sample(const Call& call) {
    const Tensor image = call.input(0), grid = cast(call.input(1), arithmetic_dtype(image));
    const Pixels pixels(image);
    const auto rank = std::ssize(pixels.space);
    if (grid.rank() != image.rank() || grid.extent(-1) != rank)
        fail("its grid {} does not fit its input {}", text_of(grid.shape()), text_of(image.shape()));
    if (rank > 3) unsupported("it has {} spatial axes, and mlnc takes at most 3", rank);
    call.builder().require_equal(image.extent(0), grid.extent(0), "the batches of its input and its grid");
    const std::string mode = call.text_attribute("mode", "linear"),
                      padding = call.text_attribute("padding_mode", "zeros");
    const bool corners = call.flag("align_corners"), cubic = mode == "cubic" || mode == "bicubic";
    if (!cubic && mode != "nearest" && mode != "linear" && mode != "bilinear")
        fail("{} is not a kind of mode", quote(mode));
    if (padding != "zeros" && padding != "border" && padding != "reflection")
        fail("{} is not a kind of padding_mode", quote(padding));

    const Tensor one = number_like(grid, 1);
    std::vector<Taps> axes;
    for (int64_t axis = 0; axis < rank; ++axis) {
        const Index& extent = pixels.space[axis];
        const auto tap = [&](const Tensor& at, const Tensor& weight) {
            if (padding == "zeros") return pixels.tap(axis, at, weight);
            const Tensor inside = padding == "border" ? clamp_position(at, extent) : reflected(at, extent, !corners);
            return Tap{pixels.rows(axis + 1, inside), weight};
        };
        const Tensor span = scalar_of(call.builder(), extent - corners, grid.dtype());
        const Tensor position = ((at_position(grid, -1, rank - 1 - axis) + 1.0) * span - (corners ? 0.0 : 1.0)) / 2.0;
        axes.push_back(mode == "nearest" ? Taps{tap(emit(Opcode::Round, {position}), one)}
                                         : taps_around(position, cubic ? Filter{-0.75} : Filter{}, tap));
    }
    const Tensor first = pixels.rows(0, along_axis(iota(call.builder(), image.extent(0)), 0, rank + 1));
    return channels_first(cast(combined(Opcode::Add, pixels.terms({first, one}, axes)), image.dtype()));
}

Tensor affine_grid(const Call& call) {
    const Tensor theta = cast(call.input(0), arithmetic_dtype(call.input(0)));
    const Shape size = call.extents(1);
    const auto rank = std::ssize(size) - 2;
    if (rank < 2 || theta.rank() != 3 || theta.extent(1) != rank || theta.extent(2) != rank + 1)
        fail("its theta {} does not fit the size {}", text_of(theta.shape()), text_of(size));
    const bool corners = call.flag("align_corners");
    const Shape each = image_shape(theta.extent(0), Shape(rank, 1), rank);
    Tensor grid = reshape(at_position(theta, -1, rank), each);
    for (int64_t axis = 0; axis < rank; ++axis) {
        const auto real = [&](const Index& extent) { return scalar_of(call.builder(), extent, theta.dtype()); };
        const Index& extent = size[axis + 2];
        const Tensor steps = 2.0 * cast(iota(call.builder(), extent), theta.dtype()) - real(extent - 1);
        const Tensor coordinate = along_axis(steps / real(max(extent - corners, 1)), axis + 1, rank + 2);
        grid = grid + coordinate * reshape(at_position(theta, -1, rank - 1 - axis), each);
    }
    return cast(grid, call.input(0).dtype());
}

// Samples the image for each tap at each place, and convolves that as an image of places by taps.
Tensor deform_conv(const Call& call) {
    Builder& builder = call.builder();
    const Tensor image = call.input(0), filter = channels_last(call.input(1));
    const Window window = filter_window(call, channels_last(image), filter);
    const int64_t groups = call.int_attribute("offset_group", 1), rank = image.rank() - 2;
    if (groups < 1 || image.extent(1) % groups != 0)
        fail("its {} channels do not make {} offset groups", image.extent(1), groups);
    if (rank > 3) unsupported("it has {} spatial axes, and mlnc takes at most 3", rank);
    const Pixels pixels(image, groups);
    Shape places(rank);
    for (int64_t axis = 0; axis < rank; ++axis) places[axis] = window.places(axis, pixels.space[axis]);
    const Index& batch = image.extent(0);
    const Index taps = product(window.size);
    // As [batch, places, taps, groups, components].
    const auto by_place = [&](const Tensor& x, int64_t components) {
        const Shape expected{batch, groups, taps, components, product(places)};
        return transpose(reshape(cast(x, pixels.table.dtype()), expected), {0, 4, 2, 1, 3});
    };
    const auto subscripts = [&](const Shape& extents, int64_t axis, int64_t step) {
        const Tensor line = along_axis(iota(builder, extents[axis]) * scalar_of(builder, step), axis, rank);
        return reshape(broadcast_to(line, extents), {product(extents)});
    };

    const Tensor offsets = by_place(call.input(2), rank);
    std::vector<Taps> axes;
    for (int64_t axis = 0; axis < rank; ++axis) {
        const Tensor regular = along_axis(subscripts(places, axis, window.strides[axis]), 1, 4) +
                               along_axis(subscripts(window.size, axis, window.dilations[axis]), 2, 4) -
                               scalar_of(builder, window.before(axis));
        axes.push_back(
            taps_around(at_position(offsets, -1, axis) + cast(regular, offsets.dtype()), {},
                        [&](const Tensor& at, const Tensor& weight) { return pixels.tap(axis, at, weight); }));
    }
    const Tap origin{pixels.rows(0, along_axis(iota(builder, batch), 0, 4)) + iota(builder, groups),
                     call.optional(4) ? at_position(by_place(call.input(4), 1), -1, 0) : number_like(offsets, 1)};
    const Tensor samples = cast(combined(Opcode::Add, pixels.terms(origin, axes)), image.dtype());
    std::vector<Operand> operands{reshape(samples, {batch, product(places), taps, image.extent(1)}),
                                  reshape(filter, {filter.extent(0), 1, taps, filter.extent(-1)})};
    if (call.optional(3)) operands.emplace_back(call.input(3));
    return channels_first(reshape(emit(Opcode::Conv2D, operands), image_shape(batch, places, filter.extent(0))));
}

}  // namespace

Rules sampling_rules() {
    return {
        {"GridSample", 16, grid_sample, "At most 3 spatial axes."},
        {"AffineGrid", 20, affine_grid, "`size` must not depend on data."},
        {"DeformConv", 19, deform_conv, "At most 3 spatial axes."},
    };
}

}  // namespace Mln::Onnx
