// Operators that pool regions of interest, whose corners are data.
#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/interpolation.hpp"
#include "frontend/onnx/rules/sliding.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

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

Rules regions_rules() {
    return {{"RoiAlign", 10, roi_align}, {"MaxRoiPool", 1, max_roi_pool}};
}

}  // namespace Mln::Onnx
