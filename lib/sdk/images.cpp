// The operations on images. Users see NCHW and the opcodes take NHWC; the compiler removes the transposes between.
#include <mln/sdk/functional.hpp>

#include <cmath>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

Tensor nhwc(Emitter& emit, const Tensor& image) {
    if (image.shape().size() != 4) fail("{} must have four axes", text_of(image));
    return emit.channels_last(image);
}

Mln::Shape pair(Size2D size) {
    return {size.height, size.width};
}

Mln::Shape all_sides(Size2D padding) {
    return {padding.height, padding.width, padding.height, padding.width};
}

/// An operation of one node between the two transposes.
Tensor on_image(Operations& operations, std::string_view kind, const Tensor& input, Opcode opcode,
                const Attributes& attributes) {
    return Emitter::run(operations, kind, {input}, [&](Emitter& emit) {
        return emit.channels_first(emit.main(opcode, {nhwc(emit, input)}, attributes));
    });
}

Tensor pool(Operations& operations, std::string_view kind, Opcode opcode, const Tensor& input,
            const PoolOptions& options) {
    Attributes attributes{{"window", pair(options.kernel)},
                          {"strides", pair(options.stride.value_or(options.kernel))},
                          {"padding", all_sides(options.padding)},
                          {"ceil_mode", int64_t{options.ceil_mode}}};
    if (opcode == Opcode::AveragePool2D) attributes["count_padding"] = int64_t{options.count_padding};
    return on_image(operations, kind, input, opcode, attributes);
}

Attributes sliding(const ConvolutionOptions& options) {
    return {{"strides", pair(options.stride)},
            {"dilations", pair(options.dilation)},
            {"padding", all_sides(options.padding)}};
}

Attributes blocks_of(Size2D block) {
    return {{"block_shape", pair(block)}, {"before", Mln::Shape(2)}, {"after", Mln::Shape(2)}};
}

}  // namespace

Tensor Conv2D::build(Operations& operations, const Tensor& input, const Tensor& weight, const Options& options) {
    return build(operations, input, weight, std::nullopt, options);
}

Tensor Conv2D::build(Operations& operations, const Tensor& input, const Tensor& weight,
                     const std::optional<Tensor>& bias, const Options& options) {
    return Emitter::run(operations, "conv2d", with_optional({input, weight}, bias), [&](Emitter& emit) {
        const Tensors operands = with_optional({nhwc(emit, input), nhwc(emit, weight)}, bias);
        return emit.channels_first(emit.main(Opcode::Conv2D, operands, sliding(options)));
    });
}

Tensor MaxPool2D::build(Operations& operations, const Tensor& input, const Options& options) {
    return pool(operations, "max_pool2d", Opcode::MaxPool2D, input, options);
}

Tensor AveragePool2D::build(Operations& operations, const Tensor& input, const Options& options) {
    return pool(operations, "average_pool2d", Opcode::AveragePool2D, input, options);
}

Tensor DepthwiseConv2D::build(Operations& operations, const Tensor& input, const Tensor& weight,
                              const Options& options) {
    return build(operations, input, weight, std::nullopt, options);
}

Tensor DepthwiseConv2D::build(Operations& operations, const Tensor& input, const Tensor& weight,
                              const std::optional<Tensor>& bias, const Options& options) {
    return Emitter::run(operations, "depthwise_conv2d", with_optional({input, weight}, bias), [&](Emitter& emit) {
        require_rank(weight, 4);
        if (weight.extent(1) != 1) fail("each filter must have one channel, but has {}", weight.extent(1).text());
        const Tensors operands = with_optional({nhwc(emit, input), emit.permute(weight, {1, 2, 3, 0})}, bias);
        return emit.channels_first(emit.main(Opcode::DepthwiseConv2D, operands, sliding(options)));
    });
}

Tensor L2Pool2D::build(Operations& operations, const Tensor& input, Size2D kernel,
                       const std::optional<Size2D>& stride) {
    return Emitter::run(operations, "l2_pool2d", {input}, [&](Emitter& emit) {
        const Attributes window{{"window", pair(kernel)}, {"strides", pair(stride.value_or(kernel))}};
        const Tensor of_mean = emit.channels_first(emit.main(Opcode::L2Pool2D, {nhwc(emit, input)}, window));
        const double to_sum = std::sqrt(static_cast<double>(kernel.height * kernel.width));
        return emit.helper(Opcode::Mul, {of_mean, emit.scalar(to_sum, input.dtype())});
    });
}

Tensor Interpolate::build(Operations& operations, const Tensor& input, const Options& options) {
    return Emitter::run(operations, "interpolate", {input}, [&](Emitter& emit) {
        const Tensor image = nhwc(emit, input);
        const bool bilinear = options.mode == InterpolationMode::Bilinear;
        if (options.size.empty() != options.scale.has_value()) fail("it needs either a size or a scale");
        if (options.align_corners && !bilinear) fail("only bilinear interpolation can align corners");
        const Shape size = options.scale
                               ? Shape{input.extent(2) * options.scale->height, input.extent(3) * options.scale->width}
                               : options.size;
        // With a whole scale, either kind of centre gives the same nearest pixel, and these need no floats.
        const bool half_pixels = bilinear ? !options.align_corners : options.scale.has_value();
        const Attributes attributes{{"size", emit.indices(size)},
                                    {"align_corners", int64_t{options.align_corners}},
                                    {"half_pixel_centers", int64_t{half_pixels}}};
        return emit.channels_first(
            emit.main(bilinear ? Opcode::ResizeBilinear : Opcode::ResizeNearestNeighbor, {image}, attributes));
    });
}

Tensor PixelShuffle::build(Operations& operations, const Tensor& input, int64_t factor) {
    return on_image(operations, "pixel_shuffle", input, Opcode::DepthToSpace,
                    {{"block_size", factor}, {"mode", "CRD"}});
}

Tensor PixelUnshuffle::build(Operations& operations, const Tensor& input, int64_t factor) {
    return on_image(operations, "pixel_unshuffle", input, Opcode::SpaceToDepth,
                    {{"block_size", factor}, {"mode", "CRD"}});
}

Tensor SpaceToBatch::build(Operations& operations, const Tensor& input, const Options& block) {
    return on_image(operations, "space_to_batch", input, Opcode::SpaceToBatchND, blocks_of(block));
}

Tensor BatchToSpace::build(Operations& operations, const Tensor& input, const Options& block) {
    return on_image(operations, "batch_to_space", input, Opcode::BatchToSpaceND, blocks_of(block));
}

}  // namespace Mln::Sdk::Functional
