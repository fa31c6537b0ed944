// Operators that resample NHWC images to another height and width. They take the samples that TFLite takes.
#include <bit>

#include "ops/families.hpp"
#include "ops/window.hpp"

namespace Mln {
namespace {

/// Integers are blended at positions with ten bits after the point.
constexpr int64_t fixed_one = 1024;

Types infer_resize(Inference& inference) {
    const Shape& image = ranked(inference, 0, 4);
    offsets_attribute(inference, "size", 2);
    const Shape size = shape_attribute(inference, "size");
    for (size_t axis = 0; axis < 2; ++axis)
        inference.require_equal(max(min(size[axis], 1) - image[axis + 1], 0), 0,
                                "the extent that an empty image is resized to, and zero,");
    return {{common_dtype(inference), image_shape(image[0], size, image[3])}};
}

Types infer_bilinear(Inference& inference) {
    const DType dtype = common_dtype(inference);
    if (!is_float(dtype) && (dtype == DType::Bool || bits_of(dtype) > 32))
        fail("it needs floats, or integers of at most 32 bits, not {}", name_of(dtype));
    return infer_resize(inference);
}

/// How one axis is resampled.
struct Resampling {
    Index from, to;
    bool align_corners, half_pixel_centers;

    Resampling(const Lowering& lowering, size_t axis)
        : from(lowering.operands[0].shape[axis]),
          to(lowering.type().shape[axis]),
          align_corners(lowering.node.integer("align_corners") != 0),
          half_pixel_centers(lowering.node.integer("half_pixel_centers") != 0) {}

    // A step in the result is rise() / run() steps in the image.
    Index rise() const { return from - corners(); }
    Index run() const { return max(to - corners(), 1); }

private:
    Index corners() const { return align_corners ? min(max(to - 1, 0), 1) : 0; }
};

Index nearest(KernelBuilder& kernel, const Resampling& axis, const Index& at) {
    // Where no rounding error can move a sample, the subscript needs no arithmetic on floats.
    const int64_t factor = kernel.most(axis.to) / std::max<int64_t>(kernel.most(axis.from), 1);
    if (factor > 0 && axis.to == axis.from * factor && !axis.align_corners &&
        (axis.half_pixel_centers || std::has_single_bit(static_cast<uint64_t>(factor))))
        return at / factor;

    const auto real = [](const Index& index) { return cast(DType::Float32, index_value(index)); };
    const Expr twice = real(2 * at + axis.half_pixel_centers) * (real(axis.rise()) / real(axis.run()));
    const Expr source = (cast(DType::Int64, twice) + index_value(axis.align_corners)) / index_value(2);
    return kernel.checked_index("source", minimum(source, index_value(axis.from - 1)), axis.from);
}

std::vector<LazyTensor> lower_nearest(Lowering& lowering) {
    const LazyTensor image = lowering.kernel.view("image", lowering.operands[0]);
    const Resampling rows(lowering, 1), columns(lowering, 2);
    const auto element = [=](KernelBuilder& kernel, const Shape& at) {
        return image.element(kernel, {at[0], nearest(kernel, rows, at[1]), nearest(kernel, columns, at[2]), at[3]});
    };
    return lowering.result(element, image_axes(4));
}

/// A position in the image: `part` / `whole` of the way from `low` to `high`.
struct Between {
    Index low, high, part, whole;
};

Between between(const Resampling& axis, const Index& at, DType dtype) {
    const int64_t half = axis.half_pixel_centers;
    Index whole = 2 * axis.run(), position = (2 * at + half) * axis.rise() - half * axis.run();
    if (!is_float(dtype)) {
        // For signed integers TFLite rounds the step, so that the error grows along the axis.
        const Index step = (fixed_one * axis.rise() + axis.run() / 2) / axis.run();
        position = dtype == DType::UInt8 ? (fixed_one * position + axis.run()) / whole
                                         : at * step + half * (step / 2 - fixed_one / 2);
        whole = fixed_one;
    }
    position = max(position, 0);
    const Index last = axis.from - 1;
    return {min(position / whole, last), min(ceil_div(position, whole), last), position % whole, whole};
}

/// For integers, it is `whole` times too large.
Expr blend(const Between& place, const std::function<Expr(const Index&)>& sample) {
    const Expr low = sample(place.low), high = sample(place.high);
    const auto number = [&](const Index& index) { return cast(low.dtype, index_value(index)); };
    if (!is_float(low.dtype)) return low * number(place.whole - place.part) + high * number(place.part);
    const Expr weight = number(place.part) / number(place.whole);
    return low * (number(1) - weight) + high * weight;
}

std::vector<LazyTensor> lower_bilinear(Lowering& lowering) {
    const LazyTensor image = lowering.kernel.view("image", lowering.operands[0]);
    const Resampling rows(lowering, 1), columns(lowering, 2);
    const DType dtype = image.dtype;
    const DType wide = is_float(dtype) ? dtype : bits_of(dtype) <= 8 ? DType::Int32 : DType::Int64;
    const auto along_row = [=](KernelBuilder& kernel, const Shape& at) {
        return blend(between(columns, at[2], dtype),
                     [&](const Index& x) { return cast(wide, image.element(kernel, {at[0], at[1], x, at[3]})); });
    };
    LazyTensor stretched{
        wide, {image.shape[0], rows.from, columns.to, image.shape[3]}, along_row, false, image_axes(4)};
    if (lowering.node.integer("separable") != 0) stretched = lowering.kernel.stage("stretched", stretched);
    const auto element = [=](KernelBuilder& kernel, const Shape& at) {
        Expr blended = blend(between(rows, at[1], dtype),
                             [&](const Index& y) { return stretched.element(kernel, {at[0], y, at[2], at[3]}); });
        if (is_float(dtype)) return blended;
        const Expr total = kernel.let("total", blended), half = constant(wide, fixed_one * fixed_one / 2);
        const Expr rounded = total + select(less(total, constant(wide, 0.0)), -half, half);
        return cast(dtype, rounded / constant(wide, fixed_one * fixed_one));
    };
    return lowering.result(element, image_axes(4));
}

}  // namespace

Family resize_operators() {
    // `size` is the result's [height, width].
    const std::vector<AttributeSpec> attributes{
        {"size", Shape{}, required}, {"align_corners", int64_t{0}}, {"half_pixel_centers", int64_t{0}}};
    std::vector<AttributeSpec> bilinear = attributes;
    bilinear.push_back({"separable", int64_t{0}});
    return {
        {Opcode::ResizeBilinear, Category::Reduction, {{"input"}}, bilinear, infer_bilinear, lower_bilinear},
        {Opcode::ResizeNearestNeighbor, Category::Movement, {{"input"}}, attributes, infer_resize, lower_nearest},
    };
}

}  // namespace Mln
