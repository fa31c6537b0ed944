// Convolutions and pools for any count of spatial axes. The opcodes take channels last, and at least two such axes.
#include <mln/sdk/functional.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk {

std::vector<int64_t> AxisSizes::for_axes(size_t count) const {
    if (values.size() != 1 && values.size() != count)
        fail("{} sizes do not suit {} spatial axes; give one for all, or one for each", values.size(), count);
    return values.size() == count ? values : std::vector(count, values.front());
}

}  // namespace Mln::Sdk

namespace Mln::Sdk::Functional {
namespace {

/// A value for each spatial axis that the opcode has: a line is an image of one row.
Mln::Shape spatial(const AxisSizes& sizes, size_t axes, int64_t of_added_row) {
    const std::vector<int64_t> values = sizes.for_axes(axes);
    Mln::Shape all(values.begin(), values.end());
    if (axes == 1) all.insert(all.begin(), of_added_row);
    return all;
}

Tensor opcode_layout(Emitter& emit, const Tensor& tensor, size_t axes) {
    require_rank(tensor, axes + 2);
    const Tensor last = emit.channels_last(tensor);
    return axes == 1 ? emit.helper(Opcode::ExpandDims, {last}, {{"axis", int64_t{1}}}) : last;
}

Tensor user_layout(Emitter& emit, const Tensor& tensor, size_t axes) {
    return emit.channels_first(axes == 1 ? emit.helper(Opcode::Squeeze, {tensor}, {{"axes", Mln::Shape{1}}}) : tensor);
}

/// From [input, output / groups, kernel...] to [output, input / groups, kernel...].
Tensor filters_by_output(Emitter& emit, const Tensor& weight, int64_t groups) {
    const Extent inputs = weight.extent(0), outputs = weight.extent(1);
    if (groups < 1 || inputs % groups != 0) fail("{} channels cannot be in {} groups", inputs.text(), groups);
    Shape shape = weight.shape();
    const Tensor split = emit.reshape(weight, {groups, inputs / groups, outputs, size_of(shape, 2, shape.size())});
    shape[0] = outputs * groups;
    shape[1] = inputs / groups;
    return emit.reshape(emit.permute(split, {0, 2, 1, 3}), shape);
}

/// A maximum or an average over a box is that over each of its axes in turn.
Tensor pool(Operations& operations, std::string_view kind, Opcode opcode, const Tensor& input, size_t axes,
            const WindowOptions& options) {
    return Emitter::run(operations, fmt::format("{}{}d", kind, axes), {input}, [&](Emitter& emit) {
        require_rank(input, axes + 2);
        const std::vector<int64_t> kernel = options.kernel.for_axes(axes), padding = options.padding.for_axes(axes);
        const std::vector<int64_t> stride = options.stride.value_or(options.kernel).for_axes(axes);
        Tensor pooled = emit.channels_last(input);
        for (size_t axis = 0; axis < axes; ++axis) {
            Attributes window{{"window", Mln::Shape{1, kernel[axis]}},
                              {"strides", Mln::Shape{1, stride[axis]}},
                              {"padding", Mln::Shape{0, padding[axis], 0, padding[axis]}},
                              {"ceil_mode", int64_t{options.ceil_mode}}};
            if (opcode == Opcode::AveragePool2D) window["count_padding"] = int64_t{options.count_padding};
            Shape shape = pooled.shape();
            const Shape rows{size_of(shape, 0, axis + 1), 1, shape[axis + 1], size_of(shape, axis + 2, shape.size())};
            pooled = emit.helper(opcode, {emit.reshape(pooled, rows)}, window);
            shape[axis + 1] = pooled.extent(2);
            pooled = emit.reshape(pooled, shape);
        }
        return emit.channels_first(pooled);
    });
}

}  // namespace

template <size_t axes>
Tensor Conv<axes>::build(Operations& operations, const Tensor& input, const Tensor& weight, const Options& options) {
    return build(operations, input, weight, std::nullopt, options);
}

template <size_t axes>
Tensor Conv<axes>::build(Operations& operations, const Tensor& input, const Tensor& weight,
                         const std::optional<Tensor>& bias, const Options& options) {
    return Emitter::run(
        operations, fmt::format("conv{}d", axes), with_optional({input, weight}, bias), [&](Emitter& emit) {
            const Mln::Shape side = spatial(options.padding, axes, 0);
            Mln::Shape padding = side;
            padding.insert(padding.end(), side.begin(), side.end());
            const Attributes attributes{{"strides", spatial(options.stride, axes, 1)},
                                        {"dilations", spatial(options.dilation, axes, 1)},
                                        {"padding", padding},
                                        {"flat_extents", int64_t{1}}};
            const Tensors operands =
                with_optional({opcode_layout(emit, input, axes), opcode_layout(emit, weight, axes)}, bias);
            return user_layout(emit, emit.main(axes == 3 ? Opcode::Conv3D : Opcode::Conv2D, operands, attributes),
                               axes);
        });
}

template <size_t axes>
Tensor ConvTranspose<axes>::build(Operations& operations, const Tensor& input, const Tensor& weight,
                                  const Options& options) {
    return build(operations, input, weight, std::nullopt, options);
}

template <size_t axes>
Tensor ConvTranspose<axes>::build(Operations& operations, const Tensor& input, const Tensor& weight,
                                  const std::optional<Tensor>& bias, const Options& options) {
    return Emitter::run(
        operations, fmt::format("conv_transpose{}d", axes), with_optional({input, weight}, bias), [&](Emitter& emit) {
            const Tensor image = opcode_layout(emit, input, axes);
            require_rank(weight, axes + 2);
            if (weight.extent(0) != input.extent(1))
                fail("the weight takes {} channels, but the input has {}", weight.extent(0).text(),
                     input.extent(1).text());
            const Tensor filter = opcode_layout(emit, filters_by_output(emit, weight, options.groups), axes);

            const Mln::Shape strides = spatial(options.stride, axes, 1), dilations = spatial(options.dilation, axes, 1);
            const Mln::Shape crop = spatial(options.padding, axes, 0), space = emit.indices(image.shape()),
                             taps = emit.indices(filter.shape());
            Mln::Shape size = spatial(options.output_padding, axes, 0);
            for (size_t i = 0; i < size.size(); ++i)
                size[i] =
                    size[i] + (space[i + 1] - 1) * strides[i] + (taps[i + 1] - 1) * dilations[i] + 1 - 2 * crop[i];
            const Attributes attributes{{"size", size}, {"strides", strides}, {"dilations", dilations}, {"crop", crop}};
            const Opcode opcode = axes == 3 ? Opcode::Conv3DTranspose : Opcode::TransposeConv;
            return user_layout(emit, emit.main(opcode, with_optional({image, filter}, bias), attributes), axes);
        });
}

template <size_t axes>
Tensor MaxPool<axes>::build(Operations& operations, const Tensor& input, const Options& options) {
    return pool(operations, "max_pool", Opcode::MaxPool2D, input, axes, options);
}

template <size_t axes>
Tensor AveragePool<axes>::build(Operations& operations, const Tensor& input, const Options& options) {
    return pool(operations, "average_pool", Opcode::AveragePool2D, input, axes, options);
}

Tensor AdaptiveAveragePool2D::build(Operations& operations, const Tensor& input, const Options& size) {
    return Emitter::run(operations, "adaptive_average_pool2d", {input}, [&](Emitter& emit) {
        require_rank(input, 4);
        const Extent height = input.extent(2), width = input.extent(3);
        if (size.height < 1 || size.width < 1 || height % size.height != 0 || width % size.width != 0)
            fail("{} x {} does not divide {} x {}", size.height, size.width, height.text(), width.text());
        const Shape cells{input.extent(0),      input.extent(1), size.height,
                          height / size.height, size.width,      width / size.width};
        return emit.main(Opcode::Mean, {emit.reshape(input, cells)}, {{"axes", Mln::Shape{3, 5}}});
    });
}

template struct Conv<1>;
template struct Conv<2>;
template struct Conv<3>;
template struct ConvTranspose<1>;
template struct ConvTranspose<2>;
template struct ConvTranspose<3>;
template struct MaxPool<1>;
template struct MaxPool<2>;
template struct MaxPool<3>;
template struct AveragePool<1>;
template struct AveragePool<2>;
template struct AveragePool<3>;

}  // namespace Mln::Sdk::Functional
