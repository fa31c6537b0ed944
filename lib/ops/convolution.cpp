// Convolutions of images whose channels are last, and their transposes.
#include "ops/families.hpp"
#include "ops/wide_result.hpp"
#include "ops/window.hpp"
#include "ops/winograd.hpp"

namespace Mln {
namespace {

using Operands = std::vector<LazyTensor>;

/// Checks the filter and the bias against the input, and gives the window.
Window checked_window(Inference& inference, size_t rank) {
    const Shape &image = ranked(inference, 0, rank), &filter = ranked(inference, 1, rank);
    const bool depthwise = inference.node.opcode == Opcode::DepthwiseConv2D;
    if (depthwise && filter[0] != 1) fail("its filter {} must start with an axis of 1", text_of(filter));
    const Index count = depthwise ? filter.back() : filter[0], each = depthwise ? 1 : filter.back();
    const int64_t channels = image.back().constant().value_or(0), depth = each.constant().value_or(0);
    if (depth == 0 || channels == 0 || channels % depth != 0 || count % (channels / depth) != 0)
        fail("an input of {} channels does not fit {} filters of {} channels each", image.back(), count, each);
    if (product(filter) == 0) fail("its filter {} is empty", text_of(filter));
    if (inference.operands.size() > 2)
        inference.require_equal(count, ranked(inference, 2, 1)[0], "the counts of filters and biases");
    return Window::of(inference.node, spatial(filter));
}

template <size_t rank>
Types infer_convolution(Inference& inference) {
    const Window window = checked_window(inference, rank);
    const Index& count = inference.operands[1].shape[inference.node.opcode == Opcode::DepthwiseConv2D ? rank - 1 : 0];
    return {{accumulator_dtype(inference), window.result(inference, inference.operands[0].shape, count)}};
}

template <size_t rank>
Types infer_transposed(Inference& inference) {
    checked_window(inference, rank);
    offsets_attribute(inference, "crop", rank - 2);
    offsets_attribute(inference, "size", rank - 2);
    return {
        {accumulator_dtype(inference), image_shape(inference.operands[0].shape[0], shape_attribute(inference, "size"),
                                                   inference.operands[1].shape[0])}};
}

/// The input with its padding and with `copies` of each channel. That is a stage of its own, so that the products need
/// no tests.
LazyTensor padded_image(const Lowering& lowering, const Window& window, const Index& copies = 1) {
    const bool is_staged = lowering.node.integer("staged") != 0;
    const LazyTensor input = is_staged ? lowering.kernel.view("image", lowering.operands[0]) : lowering.operands[0];
    Shape shape = window.padded(input.shape);
    for (Index& extent : shape)
        if (lowering.kernel.most(-extent) > 0) extent = max(extent, 0);
    shape.back() = shape.back() * copies;
    if (window.padding == Shape(window.padding.size()) && copies == 1) return lowering.kernel.view("image", input);
    const Node& node = lowering.node;
    const int64_t border = node.attributes.contains("padding_value") ? node.integer("padding_value") : 0;
    const auto pad = [&](KernelBuilder& kernel, const Shape& at) {
        const Shape source = with(window.unpadded(at), at.size() - 1, at.back() / copies);
        return kernel.inside(
            source, input.shape, [&] { return input.element(kernel, source); }, constant(input.dtype, border));
    };
    return lowering.kernel.stage("padded", {input.dtype, shape, pad, false, image_axes(shape.size())});
}

Expr with_bias(KernelBuilder& kernel, const Expr& sum, const Operands& operands, const Shape& at) {
    return operands.size() > 2 ? sum + cast(sum.dtype, operands[2].broadcast(kernel, at)) : sum;
}

std::vector<LazyTensor> lower_convolution(Lowering& lowering) {
    const LazyTensor filter = lowering.kernel.view("filters", lowering.operands[1]);
    const Window window = Window::of(lowering.node, spatial(filter.shape));
    const LazyTensor image = padded_image(lowering, window);
    const DType dtype = lowering.type().dtype;
    const Index depth = filter.shape.back(), groups = image.shape.back() / depth;
    std::vector<Axis> taps = Window::taps(window.size);
    taps.push_back({"kc", depth});
    const auto element = [=, operands = lowering.operands](KernelBuilder& kernel, const Shape& at) {
        const Index first_channel = groups == 1 ? 0 : at.back() / (filter.shape[0] / groups) * depth;
        const Expr sum = kernel.reduce(Op::Add, dtype, taps, [&](const Shape& k) {
            return cast(dtype, image.element(kernel, window.tap(at, k, first_channel + k.back()))) *
                   cast(dtype, filter.element(kernel, replace_tail({at.back()}, 0, k)));
        });
        return with_bias(kernel, sum, operands, at);
    };
    return lowering.result(element, image_axes(image.shape.size()));
}

// Each filter gets a copy of its channel, so that neighbouring results read neighbouring elements.
std::vector<LazyTensor> lower_depthwise(Lowering& lowering) {
    const LazyTensor filter = lowering.kernel.view("filters", lowering.operands[1]);
    const Window window = Window::of(lowering.node, spatial(filter.shape));
    const Index& channels = lowering.operands[0].shape[3];
    const LazyTensor image = padded_image(lowering, window, channels == 1 ? 1 : max(filter.shape[3] / channels, 1));
    const DType dtype = lowering.type().dtype;
    const auto element = [=, operands = lowering.operands](KernelBuilder& kernel, const Shape& at) {
        const Expr sum = kernel.reduce(Op::Add, dtype, Window::taps(window.size), [&](const Shape& k) {
            return cast(dtype, image.broadcast(kernel, window.tap(at, k, at[3]))) *
                   cast(dtype, filter.element(kernel, {0, k[0], k[1], at[3]}));
        });
        return with_bias(kernel, sum, operands, at);
    };
    return lowering.result(element, image_axes(4));
}

/// What each element of the input gives through each tap: [batch, space..., taps..., group, filter in the group].
LazyTensor tap_products(const Lowering& lowering) {
    const LazyTensor image = lowering.kernel.view("image", lowering.operands[0]);
    const LazyTensor filter = lowering.kernel.view("filters", lowering.operands[1]);
    const DType dtype = lowering.type().dtype;
    const Index depth = filter.shape.back(), groups = image.shape.back() / depth, each = filter.shape[0] / groups;
    const auto element = [&](KernelBuilder& kernel, const Shape& at) {
        const auto first_tap = at.begin() + std::ssize(image.shape) - 1;
        const Shape place(at.begin(), first_tap), tap(first_tap, at.end() - 2);
        const Index& group = at.end()[-2];
        return kernel.reduce(Op::Add, dtype, std::vector<Axis>{{"kc", depth}}, [&](const Shape& k) {
            return cast(dtype, image.element(kernel, replace_tail(place, 0, {group * depth + k[0]}))) *
                   cast(dtype, filter.element(kernel, image_shape(group * each + at.back(), tap, k[0])));
        });
    };
    const Shape shape = replace_tail(replace_tail(image.shape, 1, spatial(filter.shape)), 0, {groups, each});
    return lowering.kernel.stage("products", {dtype, shape, element});
}

// A dense product, and then each result adds up the few terms that land on it. No work goes into the zeros that a
// stride would put between the input's elements.
std::vector<LazyTensor> lower_transposed(Lowering& lowering) {
    const LazyTensor products = tap_products(lowering);
    const Window window = Window::of(lowering.node, spatial(lowering.operands[1].shape));
    const size_t rank = window.rank();
    const Shape crop = lowering.node.extents("crop");
    Shape overlaps(rank);
    for (size_t axis = 0; axis < rank; ++axis) overlaps[axis] = ceil_div(window.reach(axis), window.strides[axis]);

    const auto landing = [=](KernelBuilder& kernel, const Shape& at, const Shape& back) {
        Shape source(products.shape.size()), on_a_tap;
        source[0] = at[0];
        for (size_t axis = 0; axis < rank; ++axis) {
            const Index position = at[axis + 1] + crop[axis];
            const Index offset = position % window.strides[axis] + back[axis] * window.strides[axis];
            source[axis + 1] = position / window.strides[axis] - back[axis];
            source[rank + axis + 1] = offset / window.dilations[axis];
            if (window.dilations[axis] > 1) on_a_tap.push_back(-(offset % window.dilations[axis]));
        }
        source = replace_tail(source, 2, delinearize(at.back(), std::span(products.shape).last(2)));
        const Expr zero = constant(products.dtype, 0.0);
        return guard(
            on_a_tap,
            kernel.inside(source, products.shape, [&] { return products.element(kernel, source); }, zero), zero);
    };
    const auto element = [=, operands = lowering.operands](KernelBuilder& kernel, const Shape& at) {
        const Expr sum = kernel.reduce(Op::Add, products.dtype, Window::taps(overlaps),
                                       [&](const Shape& back) { return landing(kernel, at, back); });
        return with_bias(kernel, sum, operands, at);
    };
    return lowering.result(element, image_axes(rank + 2));
}

std::vector<AttributeSpec> sliding(size_t axes) {
    return {{"strides", Shape(axes, 1)},  {"dilations", Shape(axes, 1)}, {"padding", Shape(2 * axes)},
            {"flat_extents", int64_t{0}}, {"staged", int64_t{0}},        wide_result_attribute()};
}

std::vector<AttributeSpec> spreading(size_t axes) {
    return {{"size", Shape{}, required},
            {"strides", Shape(axes, 1)},
            {"dilations", Shape(axes, 1)},
            {"crop", Shape(axes)},
            wide_result_attribute()};
}

}  // namespace

Family convolution_operators() {
    // Filters are OHWI, or ODHWI, and their depth I gives the count of groups. Integers give accumulator_dtype.
    // Padding is [top, left, bottom, right], or [front, top, left, back, bottom, right]; see Window::same_padding.
    // With `staged`, a fused input is computed before it is padded, as a stage of its own.
    const std::vector<OperandSpec> operands{{"input"}, {"filter"}, {"bias", optional_operand}};
    constexpr Category category = Category::Contraction;
    // A planar image may be padded with another integer than 0, such as the zero point of its codes.
    std::vector<AttributeSpec> planar = sliding(2);
    planar.push_back({"padding_value", int64_t{0}});
    return {
        with_winograd({Opcode::Conv2D, category, operands, planar, infer_convolution<4>, lower_convolution}),
        {Opcode::Conv3D, category, operands, sliding(3), infer_convolution<5>, lower_convolution},
        // The filter is [1, H, W, channels * multiplier].
        {Opcode::DepthwiseConv2D, category, operands, planar, infer_convolution<4>, lower_depthwise},
        // Element i of the input goes through tap k to position i * stride + k * dilation - crop. `size` has the
        // spatial extents of the result, and a position that nothing reaches has just the bias.
        {Opcode::TransposeConv, category, operands, spreading(2), infer_transposed<4>, lower_transposed},
        {Opcode::Conv3DTranspose, category, operands, spreading(3), infer_transposed<5>, lower_transposed},
    };
}

}  // namespace Mln
