#include "frontend/onnx/rules/interpolation.hpp"

#include "frontend/onnx/rules/sliding.hpp"

namespace Mln::Onnx {

DType arithmetic_dtype(const Tensor& x) {
    return x.dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
}

Tensor clamp_position(const Tensor& position, const Index& extent) {
    return clamp(cast(position, DType::Int64), 0.0, scalar_of(position.builder(), extent - 1));
}

Tensor is_inside(const Tensor& position, const Index& extent) {
    return equal(position, clamp(position, 0.0, scalar_of(position.builder(), extent - 1, position.dtype())));
}

Tensor spread_from(const Tensor& x, int64_t axis, int64_t rank) {
    Shape shape = x.shape();
    shape.resize(rank - axis, 1);
    return reshape(x, shape);
}

Tensor Filter::weight(const Tensor& offset) const {
    const Tensor distance = emit(Opcode::Abs, {offset});
    if (!cubic) return maximum(1.0 - distance, 0.0);
    const double a = *cubic;
    const Tensor near = ((a + 2) * distance - (a + 3)) * distance * distance + 1.0;
    const Tensor far = a * (distance - 1.0) * (distance - 2.0) * (distance - 2.0);
    return select(less(distance, 1.0), near, select(less(distance, 2.0), far, 0.0));
}

Tensor weighted(const Tensor& samples, const Tensor& weights) {
    return select(equal(weights, 0.0), 0.0, samples) * weights;
}

Taps taps_around(const Tensor& position, const Filter& filter,
                 const std::function<Tap(const Tensor&, const Tensor&)>& tap) {
    const Tensor below = emit(Opcode::Floor, {position}), part = position - below;
    Taps taps;
    taps.reserve(2 * filter.radius());
    for (int64_t step = 1 - filter.radius(); step <= filter.radius(); ++step)
        taps.push_back(tap(below + static_cast<double>(step), filter.weight(part - static_cast<double>(step))));
    return taps;
}

Pixels::Pixels(const Tensor& image, int64_t groups)
    : space(space_of(image)),
      strides(dense_strides(image_shape(image.extent(0), space, groups))),
      table(reshape(cast(channels_last(image), arithmetic_dtype(image)),
                    {image.extent(0) * strides[0], image.extent(1) / groups})) {}

Tensor Pixels::rows(size_t axis, const Tensor& subscripts) const {
    return subscripts * scalar_of(table.builder(), strides[axis]);
}

Tap Pixels::tap(size_t axis, const Tensor& position, const Tensor& weight) const {
    return {rows(axis + 1, clamp_position(position, space[axis])),
            select(is_inside(position, space[axis]), weight, 0.0)};
}

Tensors Pixels::terms(const Tap& origin, const std::vector<Taps>& axes) const {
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

}  // namespace Mln::Onnx
