// Convolutions, in floats and in integers, and their transposes.
#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/quantization.hpp"
#include "frontend/onnx/rules/sliding.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

/// The operands of a convolution, with their channels last.
struct Layer {
    Tensor image, filter;
    std::optional<Tensor> bias;

    /// A line as an image of one row.
    Layer as_row() const { return {unsqueeze(image, {1}), unsqueeze(filter, {1}), bias}; }

    Tensor run(Opcode planar, Opcode volumetric, Attributes attributes) const {
        if (image.rank() > 5) unsupported("it has {} spatial axes, and mlnc takes at most 3", image.rank() - 2);
        std::vector<Operand> operands{image, filter};
        if (bias) operands.emplace_back(*bias);
        return emit(image.rank() == 4 ? planar : volumetric, operands, std::move(attributes));
    }
};

Tensor convolve(Layer layer, const Window& window) {
    if (window.rank() == 1) return squeeze(convolve(layer.as_row(), along(window, 0)), {1});
    const bool depthwise = window.rank() == 2 && layer.filter.extent(-1) == 1 && layer.image.extent(-1) != 1;
    if (depthwise) layer.filter = transpose(layer.filter, {3, 1, 2, 0});
    return layer.run(depthwise ? Opcode::DepthwiseConv2D : Opcode::Conv2D, Opcode::Conv3D, attributes_of(window));
}

Tensor convolve(const Call& call, const Layer& layer) {
    return convolve(layer, filter_window(call, layer.image, layer.filter));
}

Tensor conv(const Call& call) {
    return channels_first(
        convolve(call, {channels_last(call.input(0)), channels_last(call.input(1)), call.optional(2)}));
}

Tensor nhwc_conv(const Call& call) {
    return convolve(call, {call.input(0), call.input(1), call.optional(2)});
}

Tensor fused_conv(const Call& call) {
    const Tensor y = call.optional(3) ? conv(call) + call.input(3) : conv(call);
    return activated(y, call.text_attribute("activation", ""), call.reals_attribute("activation_params"));
}

/// Codes less their zero point, with the channels last. There is one zero point, or one for each filter.
Tensor centered_codes(const Tensor& codes, const std::optional<Tensor>& zero_point) {
    const Tensor moved = channels_last(codes);
    if (bits_of(codes.dtype()) != 8 || is_float(codes.dtype()))
        fail("it needs i8 or u8, not {}", name_of(codes.dtype()));
    const Tensor wide = cast(moved, DType::Int16);
    return zero_point ? wide - along_axis(cast(*zero_point, DType::Int16), 0, codes.rank()) : wide;
}

std::optional<Tensor> scalar_input(const Call& call, size_t position) {
    return call.optional(position) ? std::optional(reshape(call.input(position), {})) : std::nullopt;
}

Tensor conv_integer(const Call& call) {
    return channels_first(convolve(
        call, {centered_codes(call.input(0), scalar_input(call, 2)), centered_codes(call.input(1), call.optional(3))}));
}

Tensor quantized_convolution(const Call& call, const Tensor& codes) {
    const Tensor sums = convolve(call, {centered_codes(codes, scalar_input(call, 2)),
                                        centered_codes(call.input(3), call.optional(5)), call.optional(8)});
    const Tensor factor = reshape(call.input(1), {}) * call.input(4) / reshape(call.input(6), {});
    return channels_first(requantized(sums, factor, reshape(call.input(7), {})));
}

Tensor qlinear_conv(const Call& call) {
    return quantized_convolution(call, call.input(0));
}

Tensor qlinear_conv_in_either_layout(const Call& call) {
    if (!call.flag("channels_last")) return qlinear_conv(call);
    return channels_last(quantized_convolution(call, channels_first(call.input(0))));
}

Outputs causal_conv_with_state(const Call& call) {
    const Tensor input = call.input(0), filter = channels_last(call.input(1));
    if (input.rank() != 3 || filter.rank() != 3 || filter.extent(0) != input.extent(1) || filter.extent(2) != 1)
        fail("its weight {} does not fit its input {}", text_of(call.input(1).shape()), text_of(input.shape()));
    const Window window{{filter.extent(1)}, {1}, {call.int_attribute("dilation", 1)}, {0, 0}};
    if (window.dilations[0] < 1) fail("its dilation must be at least 1");
    const Shape state{input.extent(0), input.extent(1), window.reach(0) - 1};
    const Tensor past = call.optional(3) ? call.input(3) : filled(number_like(input, 0), state);
    call.builder().require_equal(past.extent(2), state[2], "the length of its past_state and what the kernel needs");
    const Tensor whole = concatenate({past, input}, 2);
    const Tensor present = slice(whole, 2, input.extent(2), state[2]);

    const std::string activation = call.text_attribute("activation", "none");
    if (activation != "none" && activation != "silu" && activation != "swish")
        fail("{} is not one of its activations", quote(activation));
    if (input.extent(2) == 0) return {input, present};
    const Tensor z = channels_first(convolve({channels_last(whole), filter, call.optional(2)}, window));
    return {activation == "none" ? z : z * emit(Opcode::Logistic, {z}), present};
}

/// [channels, filters / groups, taps...] as [filters, taps..., channels / groups].
Tensor transposed_filter(const Tensor& weights, int64_t groups) {
    const Shape taps = space_of(weights);
    if (groups < 1 || weights.extent(0) % groups != 0)
        fail("its {} channels do not make {} groups", weights.extent(0), groups);
    if (groups == 1) return move_axis(weights, 0, -1);
    const Index depth = weights.extent(0) / groups;
    const Index& each = weights.extent(1);
    const Tensor grouped = reshape(weights, {groups, depth, each * product(taps)});
    return reshape(move_axis(grouped, 1, -1), image_shape(each * groups, taps, depth));
}

/// The part of a transposed convolution's whole result that is kept.
struct Kept {
    Shape crop, size;
};

Kept kept_part(const Call& call, const Window& window, const Shape& space) {
    const Integers extra = list_attribute(call, "output_padding", space.size(), 0);
    Integers wanted = call.ints_attribute("output_shape");
    if (wanted.size() == space.size() + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
    if (!wanted.empty() && wanted.size() != space.size())
        fail("its output_shape {} does not fit an image of {}", text_of(as_shape(wanted)), text_of(space));
    const std::string mode = auto_pad_of(call);
    Kept kept;
    for (size_t axis = 0; axis < space.size(); ++axis) {
        const Index whole = (space[axis] - 1) * window.strides[axis] + window.reach(axis) + extra[axis];
        if (wanted.empty() && !mode.starts_with("SAME")) {
            kept.crop.push_back(window.before(axis));
            const Index size = whole - window.before(axis) - window.after(axis);
            kept.size.push_back(size.constant() ? size : call.builder().ranges().simplify(max(size, 0)));
        } else {
            kept.size.push_back(wanted.empty() ? space[axis] * window.strides[axis] : wanted[axis]);
            kept.crop.push_back((max(whole - kept.size.back(), 0) + (mode != "SAME_UPPER")) / 2);
        }
    }
    return kept;
}

Tensor spread(const Layer& layer, const Window& window, const Kept& kept) {
    if (window.rank() == 1)
        return squeeze(spread(layer.as_row(), along(window, 0), {{0, kept.crop[0]}, {1, kept.size[0]}}), {1});
    return layer.run(Opcode::TransposeConv, Opcode::Conv3DTranspose,
                     {{"size", kept.size},
                      {"crop", kept.crop},
                      {"strides", as_shape(window.strides)},
                      {"dilations", as_shape(window.dilations)}});
}

Tensor conv_transpose(const Call& call) {
    const Layer layer{channels_last(call.input(0)), transposed_filter(call.input(1), call.int_attribute("group", 1)),
                      call.optional(2)};
    const Window window = filter_window(call, layer.image, layer.filter);
    return channels_first(spread(layer, window, kept_part(call, window, spatial(layer.image.shape()))));
}

}  // namespace

Rules convolution_rules() {
    const std::string limits = "At most 3 spatial axes, and a constant count of channels.";
    return {
        {"Conv", 1, conv, limits},
        {"ConvTranspose", 1, conv_transpose, limits},
        {"ConvInteger", 10, conv_integer, limits},
        {"QLinearConv", 10, qlinear_conv, limits},
        {"CausalConvWithState", 27, causal_conv_with_state},
        {"com.microsoft.FusedConv", 1, fused_conv, limits},
        {"com.microsoft.NhwcConv", 1, nhwc_conv, limits},
        {"com.microsoft.QLinearConv", 1, qlinear_conv_in_either_layout, limits},
    };
}

}  // namespace Mln::Onnx
