#include "frontend/onnx/rules/common.hpp"

#include <set>

#include "frontend/import/estimate.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {

Tensor ranked_input(const Call& call, size_t position, int64_t rank) {
    const Tensor x = call.input(position);
    if (x.rank() != rank) fail("its input {} has the shape {}, but needs {} axes", position, text_of(x.shape()), rank);
    return x;
}

Shape bounded_extents(const Call& call, size_t position, int64_t least) {
    const std::optional<Shape> found = find_extents(call.input(position), least);
    return found ? *found : call.extents(position);
}

Integers axes_from(const Tensor& x, int64_t first) {
    Integers axes;
    for (int64_t axis = first; axis < x.rank(); ++axis) axes.push_back(axis);
    return axes;
}

Integers listed_axes(const Tensor& x, Integers axes) {
    if (axes.empty()) return axes_from(x);
    for (int64_t& axis : axes) axis = x.axis(axis);
    if (std::set(axes.begin(), axes.end()).size() != axes.size()) fail("it names an axis twice");
    return axes;
}

int64_t longest(const Tensor& x, int64_t axis) {
    return x.builder().ranges().upper_bound(x.extent(axis)).value();
}

Tensor at_position(const Tensor& x, int64_t axis, int64_t position) {
    return squeeze(slice(x, axis, position, 1), {axis});
}

Tensors parts_along(const Tensor& x, int64_t axis, const Shape& sizes) {
    Shape begins{0};
    for (const Index& size : sizes) begins.push_back(begins.back() + size);
    x.builder().require_equal(begins.back(), x.extent(axis), "the sum of the parts and the extent that is split");
    Tensors parts;
    parts.reserve(sizes.size());
    for (size_t i = 0; i < sizes.size(); ++i) parts.push_back(slice(x, axis, begins[i], sizes[i]));
    return parts;
}

Tensor combined(Opcode opcode, const Tensors& terms) {
    if (terms.empty()) fail("it has no inputs");
    Tensor total = terms.front();
    for (const Tensor& term : std::span(terms).subspan(1)) total = emit(opcode, {total, term});
    return total;
}

Tensor widened(const Tensor& x) {
    return is_float(x.dtype()) && bits_of(x.dtype()) < 32 ? cast(x, DType::Float32) : x;
}

Tensor activated(const Tensor& x, const std::string& name, const std::vector<double>& parameters) {
    const auto is = [&](std::string_view known, size_t count) {
        if (name == known && parameters.size() < count) fail("its activation {} needs {} parameters", name, count);
        return name == known;
    };
    if (name.empty()) return x;
    if (is("Relu", 0)) return emit(Opcode::Relu, {x});
    if (is("Tanh", 0)) return emit(Opcode::Tanh, {x});
    if (is("Sigmoid", 0)) return emit(Opcode::Logistic, {x});
    if (is("LeakyRelu", 1)) return emit(Opcode::LeakyRelu, {x}, {{"alpha", parameters[0]}});
    if (is("Clip", 2)) return clamp(x, parameters[0], parameters[1]);
    if (is("HardSigmoid", 2)) return emit(Opcode::Relu0To1, {x * parameters[0] + parameters[1]});
    unsupported("its activation is {}", quote(name));
}

}  // namespace Mln::Onnx
