#include "frontend/onnx/rules/interpolation.hpp"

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

}  // namespace Mln::Onnx
