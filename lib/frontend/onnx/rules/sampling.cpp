// Operators that read images at positions that are data. Each gathers rows of channels, and weighs them.
#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/interpolation.hpp"
#include "frontend/onnx/rules/sliding.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

/// One of the samples that a position is made from, as a part of a row's number.
struct Tap {
    Tensor offset, weight;
};
using Taps = std::vector<Tap>;

/// An image as a table with a row of channels for each position and group of channels.
struct Pixels {
    Shape space;
    Shape strides;  ///< In rows: of the batch, of each spatial axis, and of the groups.
    Tensor table;

    Pixels(const Tensor& image, int64_t groups = 1)
        : space(space_of(image)),
          strides(dense_strides(image_shape(image.extent(0), space, groups))),
          table(reshape(cast(channels_last(image), arithmetic_dtype(image)),
                        {image.extent(0) * strides[0], image.extent(1) / groups})) {}

    Tensor rows(size_t axis, const Tensor& subscripts) const {
        return subscripts * scalar_of(table.builder(), strides[axis]);
    }

    /// For whole positions along a spatial axis. What is outside the image is 0.
    Tap tap(size_t axis, const Tensor& position, const Tensor& weight) const {
        return {rows(axis + 1, clamp_position(position, space[axis])),
                select(is_inside(position, space[axis]), weight, 0.0)};
    }

    /// The weighted samples for every choice of a tap on each axis, with an axis of channels at the end.
    Tensors terms(const Tap& origin, const std::vector<Taps>& axes) const {
        Taps corners{origin};
        for (const Taps& taps : axes) {
            Taps more;
            more.reserve(corners.size() * taps.size());
            for (const Tap& corner : corners)
                for (const Tap& tap : taps) more.push_back({corner.offset + tap.offset, corner.weight * tap.weight});
            corners = more;
        }
        Tensors terms;
        terms.reserve(corners.size());
        for (const Tap& corner : corners)
            terms.push_back(weighted(gather(table, corner.offset), unsqueeze(corner.weight, {-1})));
        return terms;
    }
};

/// tap(whole position, weight) for each sample within the filter's reach.
Taps taps_around(const Tensor& position, const Filter& filter,
                 const std::function<Tap(const Tensor&, const Tensor&)>& tap) {
    const Tensor below = emit(Opcode::Floor, {position}), part = position - below;
    Taps taps;
    taps.reserve(2 * filter.radius());
    for (int64_t step = 1 - filter.radius(); step <= filter.radius(); ++step)
        taps.push_back(tap(below + static_cast<double>(step), filter.weight(part - static_cast<double>(step))));
    return taps;
}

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
    const Index batch = image.extent(0), taps = product(window.size);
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

void check_regions(const Tensor& image, const Tensor& regions, int64_t columns) {
    if (image.rank() != 4) fail("its input {} must have 4 axes", text_of(image.shape()));
    if (regions.rank() != 2 || regions.extent(1) != columns)
        fail("its rois {} must have {} columns", text_of(regions.shape()), columns);
}

/// How RoiAlign cuts its regions along one axis. Each tensor broadcasts to [regions, height, width].
struct Bins {
    Tensor starts, size, samples;
};

Bins bins_of(const Call& call, const Tensor& regions, int64_t axis) {
    const std::string mapping =
        call.text_attribute("coordinate_transformation_mode", call.opset() < 16 ? "output_half_pixel" : "half_pixel");
    if (mapping != "half_pixel" && mapping != "output_half_pixel")
        fail("{} is not a kind of coordinate_transformation_mode", quote(mapping));
    const int64_t count = call.int_attribute(axis == 0 ? "output_height" : "output_width", 1);
    const int64_t ratio = call.int_attribute("sampling_ratio", 0);
    if (count < 1 || ratio < 0) fail("its output's extents must be positive, and its sampling_ratio not negative");
    const auto edge = [&](int64_t column) {
        return along_axis(at_position(regions, -1, column), 0, 3) * call.real_attribute("spatial_scale", 1.0) -
               (mapping == "half_pixel" ? 0.5 : 0.0);
    };
    const Tensor start = edge(1 - axis), length = edge(3 - axis) - start;
    const Tensor size = (mapping == "half_pixel" ? length : maximum(length, 1.0)) / static_cast<double>(count);
    const Tensor samples = ratio > 0 ? filled(number_like(size, static_cast<double>(ratio)), size.shape())
                                     : maximum(emit(Opcode::Ceil, {size}), 0.0);
    return {start + along_axis(cast(iota(call.builder(), count), size.dtype()), axis + 1, 3) * size, size, samples};
}

/// For sample number `which` of each bin. One that is up to a step outside the image is taken at the edge.
Taps bin_taps(const Pixels& pixels, size_t axis, const Bins& bins, const Tensor& which) {
    const Tensor position = bins.starts + (which + 0.5) * bins.size / bins.samples;
    const Tensor counts = is_inside(position + 1.0, pixels.space[axis] + 2);
    const Tensor last = scalar_of(which.builder(), pixels.space[axis] - 1, position.dtype());
    return taps_around(clamp(position, 0.0, last), {}, [&](const Tensor& at, const Tensor& weight) {
        return pixels.tap(axis, at, select(counts, weight, 0.0));
    });
}

// A loop takes one sample of every bin at a time, for as many as the largest region has.
Tensor roi_align(const Call& call) {
    const Tensor image = call.input(0), regions = cast(call.input(1), arithmetic_dtype(image));
    check_regions(image, regions, 4);
    const std::string mode = call.text_attribute("mode", "avg");
    if (mode != "avg" && mode != "max") fail("{} is not a kind of mode", quote(mode));
    const Opcode combine = mode == "avg" ? Opcode::Add : Opcode::Maximum;
    const Pixels pixels(image);
    const Bins rows = bins_of(call, regions, 0), columns = bins_of(call, regions, 1);
    const Tap origin{pixels.rows(0, reshape(cast(call.input(2), DType::Int64), {regions.extent(0), 1, 1})),
                     number_like(regions, 1)};
    const Tensor counts = unsqueeze(cast(rows.samples * columns.samples, DType::Int64), {-1});
    const Tensor most = reduce(Opcode::ReduceMax, counts, {0, 1, 2, 3}, false);
    const Tensor across = cast(columns.samples, DType::Int64);

    const auto add_sample = [&](const Tensors& carried) {
        const Tensor &step = carried[0], &so_far = carried[1];
        const Tensor row = step / across, column = step - row * across;
        const Tensor sample =
            combined(combine, pixels.terms(origin, {bin_taps(pixels, 0, rows, cast(row, regions.dtype())),
                                                    bin_taps(pixels, 1, columns, cast(column, regions.dtype()))}));
        const Tensor with_sample = select(equal(step, 0.0), sample, emit(combine, {so_far, sample}));
        return Tensors{step + 1.0, select(less(step, counts), with_sample, so_far)};
    };
    const Shape shape{regions.extent(0), rows.starts.extent(1), columns.starts.extent(2), image.extent(1)};
    Tensor result = call.builder().repeat(
        {scalar_of(call.builder(), 0), filled(number_like(regions, 0), shape)},
        [&](const Tensors& carried) { return less(carried[0], most); }, add_sample)[1];
    if (mode == "avg") result = result / cast(maximum(counts, 1.0), result.dtype());
    return channels_first(cast(result, image.dtype()));
}

/// Which positions of a spatial axis each of MaxRoiPool's bins covers: [regions, bins, positions].
Tensor bin_masks(const Tensor& corners, int64_t axis, int64_t bins, const Index& extent) {
    const auto counting = [&](const Index& count) { return cast(iota(corners.builder(), count), corners.dtype()); };
    const Tensor start = along_axis(at_position(corners, -1, 2 - axis), 0, 3);
    const Tensor end = along_axis(at_position(corners, -1, 4 - axis), 0, 3);
    const Tensor size = maximum(end - start + 1.0, 1.0) / static_cast<double>(bins);
    const Tensor bin = along_axis(counting(bins), 1, 3), position = counting(extent) - start;
    return emit(Opcode::LogicalAnd, {at_most(emit(Opcode::Floor, {bin * size}), position),
                                     less(position, emit(Opcode::Ceil, {(bin + 1.0) * size}))});
}

Tensor max_roi_pool(const Call& call) {
    const Tensor image = call.input(0), regions = cast(call.input(1), arithmetic_dtype(image));
    check_regions(image, regions, 5);
    if (!call.has("pooled_shape")) fail("it has no pooled_shape");
    const Integers bins = list_attribute(call, "pooled_shape", 2, 1);
    const Tensor scaled = regions * call.real_attribute("spatial_scale", 1.0);
    const Tensor corners = emit(Opcode::Sign, {scaled}) * emit(Opcode::Floor, {emit(Opcode::Abs, {scaled}) + 0.5});
    Tensor result = gather(image, cast(at_position(regions, -1, 0), DType::Int64));
    // Each pass takes the last axis away, and puts its bins before the other spatial axis.
    for (const int64_t axis : {1, 0}) {
        const Tensor mask = unsqueeze(bin_masks(corners, axis, bins[axis], image.extent(axis + 2)), {1, 3});
        const Tensor inside = select(mask, unsqueeze(result, {2}), -std::numeric_limits<double>::infinity());
        result = reduce(Opcode::ReduceMax, inside, {4}, false);
        result = select(reduce(Opcode::ReduceAny, mask, {4}, false), result, 0.0);
    }
    return result;
}

}  // namespace

Rules sampling_rules() {
    return {
        {"GridSample", 16, grid_sample, "At most 3 spatial axes."},
        {"AffineGrid", 20, affine_grid, "`size` must not depend on data."},
        {"DeformConv", 19, deform_conv, "At most 3 spatial axes."},
        {"RoiAlign", 10, roi_align},
        {"MaxRoiPool", 1, max_roi_pool},
    };
}

}  // namespace Mln::Onnx
