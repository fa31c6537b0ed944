// Pools over windows and over whole images, and the operators that put windows back into an image.
#include <algorithm>

#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/interpolation.hpp"
#include "frontend/onnx/rules/quantization.hpp"
#include "frontend/onnx/rules/sliding.hpp"

namespace Mln::Onnx {
namespace {

/// For an image with its channels last.
Window pool_window(const Call& call, const Tensor& image) {
    if (!call.has("kernel_shape")) fail("it has no kernel_shape");
    if (image.rank() < 3) fail("its input {} needs at least 3 axes", text_of(image.shape()));
    const Shape space = spatial(image.shape());
    Window window = window_of(call, as_shape(list_attribute(call, "kernel_shape", space.size(), 1)), space);
    window.ceil_mode = call.flag("ceil_mode") && !auto_pad_of(call).starts_with("SAME");
    return window;
}

/// Takes and gives channels last. Maxima and averages are separable, so other images than planes go axis by axis.
Tensor pool(Opcode opcode, Tensor image, const Window& window, Attributes attributes = {}) {
    if (window.rank() == 2) {
        attributes.merge(attributes_of(window));
        attributes.insert({{"window", window.size}, {"ceil_mode", int64_t{window.ceil_mode}}});
        return emit(opcode, {image}, attributes);
    }
    for (size_t axis = 0; axis < window.rank(); ++axis) {
        Shape shape = image.shape();
        const Shape line{product(std::span(shape).first(axis + 1)), 1, shape[axis + 1],
                         product(std::span(shape).subspan(axis + 2))};
        const Tensor pooled = pool(opcode, reshape(image, line), along(window, axis), attributes);
        shape[axis + 1] = pooled.extent(2);
        image = reshape(pooled, shape);
    }
    return image;
}

/// Where each window's first maximum is, in row-major order within its channel of its image.
Tensor first_maxima(const Tensor& input, const Tensor& maxima, const Window& window) {
    Builder& builder = input.builder();
    const Shape space = space_of(input), strides = dense_strides(space);
    const Tensor nowhere = scalar_of(builder, product(space));
    Tensor taps = input, places = scalar_of(builder, 0);
    Integers tap_axes;
    for (int64_t axis = 0; axis < std::ssize(space); ++axis) {
        const Tensor starts = iota(builder, maxima.extent(axis + 2)) * scalar_of(builder, window.strides[axis]);
        const Tensor offsets = iota(builder, window.size[axis]) * scalar_of(builder, window.dilations[axis]);
        const Tensor wanted = unsqueeze(starts, {1}) + offsets - scalar_of(builder, window.before(axis));
        const Tensor inside = clamp_position(wanted, space[axis]);
        taps = gather(taps, inside, 2 + 2 * axis);
        places = unsqueeze(places, {-2, -1}) +
                 select(equal(wanted, inside), inside * scalar_of(builder, strides[axis]), nowhere);
        tap_axes.push_back(3 + 2 * axis);
    }
    const Tensor is_maximum =
        emit(Opcode::LogicalOr, {equal(taps, unsqueeze(maxima, tap_axes)), emit(Opcode::NotEqual, {taps, taps})});
    return reduce(Opcode::ReduceMin, select(is_maximum, places, nowhere), tap_axes, false);
}

Tensor column_major(const Tensor& places, const Shape& space) {
    Builder& builder = places.builder();
    const Shape strides = dense_strides(space);
    Tensor result = scalar_of(builder, 0);
    for (size_t axis = space.size(); axis-- > 0;) {
        const Tensor extent = scalar_of(builder, space[axis]);
        result = result * extent + emit(Opcode::FloorMod, {places / scalar_of(builder, strides[axis]), extent});
    }
    return result;
}

Outputs max_pool(const Call& call) {
    const Tensor input = call.input(0), image = channels_last(input);
    const Window window = pool_window(call, image);
    const Tensor maxima = channels_first(pool(Opcode::MaxPool2D, image, window));
    const bool by_columns = call.flag("storage_order");
    if (!call.wants_output(1)) return maxima;
    const Shape space = space_of(input);
    Shape channels(input.rank(), 1);
    channels[0] = input.extent(0), channels[1] = input.extent(1);
    const Tensor origins =
        reshape(iota(call.builder(), product(channels)), channels) * scalar_of(call.builder(), product(space));
    const Tensor places = first_maxima(input, maxima, window);
    return {maxima, origins + (by_columns ? column_major(places, space) : places)};
}

Tensor averages(const Call& call, const Tensor& image) {
    return pool(Opcode::AveragePool2D, image, pool_window(call, image),
                {{"count_padding", int64_t{call.flag("count_include_pad")}}});
}

/// The p-norm, where `sum` adds up what belongs together.
Tensor norm(const Call& call, const Tensor& x, const std::function<Tensor(const Tensor&)>& sum) {
    const auto p = static_cast<double>(call.int_attribute("p", 2));
    if (p < 1) fail("its p must be at least 1");
    const Tensor size = emit(Opcode::Abs, {cast(x, arithmetic_dtype(x))});
    if (p == 2) return cast(emit(Opcode::Sqrt, {sum(size * size)}), x.dtype());
    return cast(p == 1 ? sum(size) : emit(Opcode::Pow, {sum(emit(Opcode::Pow, {size, p})), 1 / p}), x.dtype());
}

Tensor lp_pool(const Call& call) {
    const Tensor image = channels_last(call.input(0));
    Window window = pool_window(call, image);
    // With what overhangs as padding, every average is over the same count.
    for (size_t axis = 0; window.ceil_mode && axis < window.rank(); ++axis) {
        const Index extent = image.shape()[axis + 1];
        const Index end = (window.places(axis, extent) - 1) * window.strides[axis] + window.reach(axis);
        window.padding[window.rank() + axis] = max(end - extent - window.before(axis), 0);
    }
    window.ceil_mode = false;
    return channels_first(norm(call, image, [&](const Tensor& powers) {
        return pool(Opcode::AveragePool2D, powers, window, {{"count_padding", int64_t{1}}}) *
               scalar_of(call.builder(), product(window.size), powers.dtype());
    }));
}

Tensor over_space(Opcode opcode, const Tensor& image) {
    return reduce(opcode, image, axes_from(image, image.rank() - std::ssize(space_of(image))));
}

Tensor global_lp_pool(const Call& call) {
    return norm(call, call.input(0), [](const Tensor& powers) { return over_space(Opcode::Sum, powers); });
}

/// The inputs are codes with their scale and zero point, and then the scale and zero point of the result.
Tensor quantized_average(const Call& call, const std::function<Tensor(const Tensor&)>& average) {
    const bool is_last = call.flag("channels_last");
    const Tensor codes = is_last ? call.input(0) : channels_last(call.input(0));
    const Tensor reals = dequantize(codes, quantization_at(call, 1, codes.dtype()).along(-1, codes.rank()));
    const Tensor result = quantized_output(call, average(reals), 3, codes.dtype());
    return is_last ? result : channels_first(result);
}

Tensor qlinear_average_pool(const Call& call) {
    return quantized_average(call, [&](const Tensor& image) { return averages(call, image); });
}

Tensor qlinear_global_average_pool(const Call& call) {
    return quantized_average(
        call, [](const Tensor& image) { return channels_last(over_space(Opcode::Mean, channels_first(image))); });
}

Tensor max_unpool(const Call& call) {
    const Tensor values = call.input(0), places = call.input(1);
    const Window window = pool_window(call, channels_last(values));
    Shape shape = values.shape();
    for (size_t axis = 0; axis < window.rank(); ++axis)
        shape[axis + 2] =
            (shape[axis + 2] - 1) * window.strides[axis] + window.size[axis] - window.before(axis) - window.after(axis);
    if (call.optional(2)) shape = call.extents(2);
    const Tensor flat = emit(Opcode::ScatterND, {reshape(places, {values.size(), 1}), reshape(values, {values.size()})},
                             {{"shape", Shape{product(shape)}}, {"reduction", "none"}});
    return reshape(flat, shape);
}

/// `blocks` has an axis of taps times windows. Gives each position of the image the sum of the taps that cover it.
Tensor add_overlaps(const Tensor& blocks, size_t axis, const Window& window, const Index& extent) {
    Builder& builder = blocks.builder();
    const Index places = window.places(axis, extent);
    const Tensor taps = iota(builder, window.size[axis]), stride = scalar_of(builder, window.strides[axis]);
    const Tensor start = unsqueeze(iota(builder, extent), {1}) + scalar_of(builder, window.before(axis)) -
                         taps * scalar_of(builder, window.dilations[axis]);
    const Tensor place = clamp_position(start / stride, places);
    const auto own = static_cast<int64_t>(axis) + 2;
    const Tensor terms = gather(blocks, taps * scalar_of(builder, places) + place, own);
    const Tensor covers = spread_from(equal(place * stride, start), own, terms.rank());
    return reduce(Opcode::Sum, select(covers, terms, 0.0), {own + 1}, false);
}

Tensor col2im(const Call& call) {
    const Tensor columns = call.input(0);
    const Shape space = call.extents(1);
    const Integers block = call.integers(2);
    if (columns.rank() != 3) fail("its input {} must have 3 axes", text_of(columns.shape()));
    if (block.empty() || std::ranges::min(block) < 1) fail("its block_shape {} is empty", text_of(as_shape(block)));
    const Window window = window_of(call, as_shape(block), space);
    const auto rank = std::ssize(space);
    Shape apart{columns.extent(0), columns.extent(1) / product(window.size)}, paired = apart;
    apart.insert(apart.end(), window.size.begin(), window.size.end());
    Integers pairing{0, 1};
    for (int64_t axis = 0; axis < rank; ++axis) {
        apart.push_back(window.places(axis, space[axis]));
        paired.push_back(window.size[axis] * apart.back());
        pairing.insert(pairing.end(), {2 + axis, 2 + rank + axis});
    }
    Tensor image = reshape(transpose(reshape(columns, apart), pairing), paired);
    for (int64_t axis = 0; axis < rank; ++axis) image = add_overlaps(image, axis, window, space[axis]);
    return image;
}

}  // namespace

Rules pooling_rules() {
    return {
        {"MaxPool", 1, max_pool},
        {"AveragePool", 1,
         [](const Call& call) { return channels_first(averages(call, channels_last(call.input(0)))); }},
        {"LpPool", 2, lp_pool},
        {"GlobalMaxPool", 1, [](const Call& call) { return over_space(Opcode::ReduceMax, call.input(0)); }},
        {"GlobalAveragePool", 1, [](const Call& call) { return over_space(Opcode::Mean, call.input(0)); }},
        {"GlobalLpPool", 2, global_lp_pool},
        {"MaxUnpool", 9, max_unpool, "`output_shape` must not depend on data."},
        {"Col2Im", 18, col2im, "`image_shape` and `block_shape` must not depend on data."},
        {"com.microsoft.QLinearAveragePool", 1, qlinear_average_pool},
        {"com.microsoft.QLinearGlobalAveragePool", 1, qlinear_global_average_pool},
    };
}

}  // namespace Mln::Onnx
