// Operators that slide a window over NHWC images: convolution and pooling.
#include <algorithm>

#include "ops/families.hpp"

namespace Mln {
namespace {

std::vector<int64_t> numbers(const Node& node, const std::string& name, size_t count, int64_t least) {
    std::vector<int64_t> values = node.integers(name);
    if (values.size() != count || std::ranges::min(values) < least)
        fail("its {} must be {} integers of at least {}, not {}", name, count, least, text_of(node.extents(name)));
    return values;
}

/// How the window moves along the image's two axes.
struct Window {
    Shape size;
    std::vector<int64_t> strides, padding, dilations{1, 1};

    Window(const Node& node, Shape window)
        : size(std::move(window)), strides(numbers(node, "strides", 2, 1)), padding(numbers(node, "padding", 4, 0)) {
        if (node.attributes.contains("dilations")) dilations = numbers(node, "dilations", 2, 1);
    }

    Shape padded(const Shape& image) const {
        return {image[0], image[1] + padding[0] + padding[2], image[2] + padding[1] + padding[3], image[3]};
    }

    Shape unpadded(const Shape& at) const { return {at[0], at[1] - padding[0], at[2] - padding[1], at[3]}; }

    /// The subscripts in the padded image of a tap of the window at a result's position.
    Shape tap(const Shape& at, const Shape& offset, const Index& channel) const {
        return {at[0], at[1] * strides[0] + offset[0] * dilations[0], at[2] * strides[1] + offset[1] * dilations[1],
                channel};
    }

    Shape result(Inference& inference, const Shape& image, const Index& channels) const {
        Shape shape = with(padded(image), 3, channels);
        for (size_t axis = 0; axis < 2; ++axis) {
            Index& extent = shape[axis + 1];
            const Index reach = (size[axis] - 1) * dilations[axis] + 1;
            inference.require_equal(reach, min(reach, extent),
                                    "the window's extent and the part of it that fits the padded image");
            extent = max((extent - reach) / strides[axis] + 1, 0);
        }
        return shape;
    }
};

const std::vector<std::string> image_axes{"n", "y", "x", "c"};

Types infer_convolution(Inference& inference) {
    const Shape &image = ranked(inference, 0, 4), &filter = ranked(inference, 1, 4);
    const int64_t channels = image[3].constant().value_or(0), depth = filter[3].constant().value_or(0);
    if (depth == 0 || channels == 0 || channels % depth != 0 || filter[0] % (channels / depth) != 0)
        fail("an input of {} channels does not fit {} filters of {} channels each", image[3], filter[0], filter[3]);
    if (product(filter) == 0) fail("its filter {} is empty", text_of(filter));
    if (inference.operands.size() > 2)
        inference.require_equal(filter[0], ranked(inference, 2, 1)[0], "the counts of filters and biases");
    return {{common_float_dtype(inference),
             Window(inference.node, {filter[1], filter[2]}).result(inference, image, filter[0])}};
}

// Padding is a stage of its own, so that the products need no tests.
std::vector<LazyTensor> lower_convolution(Lowering& lowering) {
    const LazyTensor& input = lowering.operands[0];
    const LazyTensor filter = lowering.kernel.view("filters", lowering.operands[1]);
    const Window window(lowering.node, {filter.shape[1], filter.shape[2]});
    const auto pad = [&](KernelBuilder& kernel, const Shape& at) {
        const Shape source = window.unpadded(at);
        return kernel.inside(
            source, input.shape, [&] { return input.element(kernel, source); }, constant(input.dtype, 0.0));
    };
    const Shape padded = window.padded(input.shape);
    const LazyTensor image = padded == input.shape
                                 ? lowering.kernel.view("image", input)
                                 : lowering.kernel.stage("padded", {input.dtype, padded, pad, false, image_axes});
    const Index depth = filter.shape[3], groups = input.shape[3] / depth;
    const auto element = [=, operands = lowering.operands](KernelBuilder& kernel, const Shape& at) {
        const Index first_channel = groups == 1 ? 0 : at[3] / (filter.shape[0] / groups) * depth;
        const std::vector<Axis> taps{{"ky", window.size[0]}, {"kx", window.size[1]}, {"kc", depth}};
        const Expr sum = kernel.reduce(Op::Add, image.dtype, taps, [&](const Shape& k) {
            return image.element(kernel, window.tap(at, k, first_channel + k[2])) *
                   filter.element(kernel, {at[3], k[0], k[1], k[2]});
        });
        return operands.size() > 2 ? sum + operands[2].broadcast(kernel, at) : sum;
    };
    return lowering.result(element, image_axes);
}

Types infer_pool(Inference& inference) {
    const Shape& image = ranked(inference, 0, 4);
    const std::vector<int64_t> size = numbers(inference.node, "window", 2, 1);
    const Window window(inference.node, {size[0], size[1]});
    for (size_t side = 0; side < 4; ++side)
        if (window.padding[side] >= size[side % 2]) fail("its padding must be smaller than its window");
    return {{common_float_dtype(inference), window.result(inference, image, image[3])}};
}

std::vector<LazyTensor> lower_pool(Lowering& lowering) {
    const Node& node = lowering.node;
    const LazyTensor image = lowering.kernel.view("image", lowering.operands[0]);
    const Window window(node, node.extents("window"));
    const bool average = node.opcode == Opcode::AveragePool2D;
    const bool count_padding = average && node.integer("count_padding") != 0;
    const auto element = [=](KernelBuilder& kernel, const Shape& at) {
        const std::vector<Axis> taps{{"ky", window.size[0]}, {"kx", window.size[1]}};
        Expr total = kernel.reduce(average ? Op::Add : Op::Max, image.dtype, taps, [&](const Shape& k) {
            const Shape source = window.unpadded(window.tap(at, k, at[3]));
            return kernel.inside(
                source, image.shape, [&] { return image.element(kernel, source); },
                average ? constant(image.dtype, 0.0) : lowest(image.dtype));
        });
        if (!average) return total;
        const Shape corner = window.unpadded(window.tap(at, {0, 0}, 0));
        const auto taps_inside = [&](size_t axis) {
            return min(corner[axis] + window.size[axis - 1], image.shape[axis]) - max(corner[axis], 0);
        };
        return total /
               cast(image.dtype, index_value(count_padding ? product(window.size) : taps_inside(1) * taps_inside(2)));
    };
    return lowering.result(element, image_axes);
}

}  // namespace

Family window_operators() {
    // Padding is [top, left, bottom, right]. Filters are OHWI, and their depth gives the count of groups.
    const AttributeSpec strides{"strides", Shape{1, 1}}, padding{"padding", Shape{0, 0, 0, 0}},
        window{"window", Shape{}, required};
    return {
        {Opcode::Conv2D,
         Category::Contraction,
         {{"input"}, {"filter"}, {"bias", optional_operand}},
         {strides, {"dilations", Shape{1, 1}}, padding},
         infer_convolution,
         lower_convolution},
        {Opcode::MaxPool2D, Category::Reduction, {{"input"}}, {window, strides, padding}, infer_pool, lower_pool},
        {Opcode::AveragePool2D,
         Category::Reduction,
         {{"input"}},
         {window, strides, padding, {"count_padding", int64_t{0}}},
         infer_pool,
         lower_pool},
    };
}

}  // namespace Mln
