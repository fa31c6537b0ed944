// Operators that slide a window over an image: convolutions and pools.
#include <algorithm>
#include "frontend/circle/contraction.hpp"
#include "ops/window.hpp"

namespace Mln::Circle {
namespace {

enum class Padding : int8_t { Same, Valid };

struct Sliding {
    Padding padding;
    Integers strides, dilations;

    /// Before each axis, then after each, for a window of that size over an image of those spatial extents.
    Shape padding_for(const Shape& size, const Shape& space) const {
        if (size.size() != strides.size() || space.size() != strides.size())
            fail("its image and its filter must have {} axes", strides.size() + 2);
        if (std::ranges::min(strides) < 1 || std::ranges::min(dilations) < 1)
            fail("its strides {} and dilations {} must be positive", text_of(as_shape(strides)),
                 text_of(as_shape(dilations)));
        if (padding == Padding::Valid) return Shape(2 * size.size());
        if (padding != Padding::Same) fail("its padding is neither SAME nor VALID");
        return Window{size, strides, dilations}.same_padding(space);
    }

    Attributes attributes() const { return {{"strides", as_shape(strides)}, {"dilations", as_shape(dilations)}}; }
};

Shape space_of(const Shape& image) {
    return image.size() < 2 ? Shape{} : spatial(image);
}

/// Two dilations, width first, that default to 1.
Integers dilations_from(const Call& call, int slot) {
    return {call.table.scalar<int32_t>(slot + 1, 1), call.table.scalar<int32_t>(slot, 1)};
}

Product convolution(Opcode opcode, const Sliding& sliding) {
    return [=](const Tensors& operands) {
        Attributes attributes = sliding.attributes();
        attributes["padding"] = sliding.padding_for(space_of(operands[1].shape()), space_of(operands[0].shape()));
        attributes["flat_extents"] = int64_t{1};
        return operands[0].builder().add(opcode, operands, attributes)[0];
    };
}

/// It undoes the convolution of an image of the shape that its first input gives.
Product transposed_convolution(const Call& call, Opcode opcode, const Sliding& sliding) {
    return [=, size = space_of(call.extents(0))](const Tensors& operands) {
        Attributes attributes = sliding.attributes();
        const Shape padding = sliding.padding_for(space_of(operands[1].shape()), size);
        attributes["crop"] = Shape(padding.begin(), padding.begin() + std::ssize(size));
        attributes["size"] = size;
        return operands[0].builder().add(opcode, operands, attributes)[0];
    };
}

/// For a filter whose output channels are at that axis and not in front.
Product with_channels_from(int64_t axis, const Product& product) {
    return [=](Tensors operands) {
        operands[1] = move_axis(operands[1], axis, 0);
        return product(operands);
    };
}

Hybrid each_image(bool asymmetric) {
    return {asymmetric, {1, 2, 3}};
}

Outputs conv_2d(const Call& call) {
    const auto [padding, across, down, activation] = call.options<Padding, int32_t, int32_t, Activation>();
    // TFLite's hybrid kernel for scales that differ, or for groups, is its asymmetric one.
    const std::optional<QuantParam>& filter = call.declared(1).quantparam;
    const bool asymmetric = (filter && std::ranges::min(filter->scales) != std::ranges::max(filter->scales)) ||
                            call.input(0).extent(-1) != call.input(1).extent(-1);
    return contract(call, call.input(0), {.activation = activation, .hybrid = each_image(asymmetric)},
                    convolution(Opcode::Conv2D, {padding, {down, across}, dilations_from(call, 4)}));
}

Outputs depthwise_conv_2d(const Call& call) {
    // The shapes give the multiplier, and converters have been known to store a wrong one.
    const auto [padding, across, down, multiplier, activation] =
        call.options<Padding, int32_t, int32_t, int32_t, Activation>();
    return contract(call, call.input(0), {.channel_axis = 3, .activation = activation, .hybrid = each_image(true)},
                    convolution(Opcode::DepthwiseConv2D, {padding, {down, across}, dilations_from(call, 5)}));
}

Outputs transpose_conv(const Call& call) {
    const auto [padding, across, down, activation] = call.options<Padding, int32_t, int32_t, Activation>();
    return contract(call, call.input(2), {.input = 2, .bias = 3, .activation = activation, .hybrid = each_image(true)},
                    transposed_convolution(call, Opcode::TransposeConv, {padding, {down, across}, {1, 1}}));
}

Importer conv_3d(bool transposed) {
    return [=](const Call& call) {
        const auto [padding, deep, across, down, activation] =
            call.options<Padding, int32_t, int32_t, int32_t, Activation>();
        Sliding sliding{padding, {deep, down, across}, dilations_from(call, 6)};
        sliding.dilations.insert(sliding.dilations.begin(), call.table.scalar<int32_t>(5, 1));
        Layer layer{.channel_axis = 4, .activation = activation, .hybrid = {true, {1, 2, 3, 4}}};
        if (transposed) layer.input = 2, layer.bias = 3, layer.channel_axis = 3;
        const Product product = transposed ? transposed_convolution(call, Opcode::Conv3DTranspose, sliding)
                                           : convolution(Opcode::Conv3D, sliding);
        return contract(call, call.input(layer.input), layer, with_channels_from(layer.channel_axis, product));
    };
}

Importer pool(Opcode opcode) {
    return [=](const Call& call) {
        const auto [padding, across, down, width, height, activation] =
            call.options<Padding, int32_t, int32_t, int32_t, int32_t, Activation>();
        const bool on_codes = call.is_quantized() && opcode != Opcode::L2Pool2D;
        const Tensor x = on_codes ? call.input(0) : call.real(0);
        const Sliding sliding{padding, {down, across}, {1, 1}};
        Attributes attributes = sliding.attributes();
        attributes["window"] = Shape{height, width};
        attributes["padding"] = sliding.padding_for({height, width}, space_of(x.shape()));
        attributes["flat_extents"] = int64_t{1};
        const Tensor pooled = emit(opcode, {x}, attributes);
        if (!on_codes) return call.as_output(activate(pooled, activation));
        const Coding result = call.output_coding();
        // As for moved codes, TFLite takes the output's scale for the input's.
        return requantize({pooled, call.is_circle() ? call.quantized(0).coding : result}, result, activation);
    };
}

}  // namespace

Rules convolution_rules() {
    return {
        {"CONV_2D", conv_2d, 1},
        {"DEPTHWISE_CONV_2D", depthwise_conv_2d, 2},
        {"TRANSPOSE_CONV", transpose_conv, 49},
        {"CONV_3D", conv_3d(false), 106},
        {"CONV_3D_TRANSPOSE", conv_3d(true), 106},
        {"AVERAGE_POOL_2D", pool(Opcode::AveragePool2D), 5},
        {"MAX_POOL_2D", pool(Opcode::MaxPool2D), 5},
        {"L2_POOL_2D", pool(Opcode::L2Pool2D), 5, in_floats},
    };
}

}  // namespace Mln::Circle
