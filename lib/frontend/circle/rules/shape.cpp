// Operators that read or change shapes, or make a tensor of a given shape.
#include <cmath>
#include "frontend/circle/rule.hpp"

namespace Mln::Circle {
namespace {

Outputs reshape_tensor(const Call& call) {
    if (call.has(1) && call.input(1).rank() == 1) return reshape_inferring(call.input(0), call.extents(1));
    Integers shape = call.table ? call.table.numbers<int32_t>(0) : call.declared_output().shape;
    // Old converters wrote a scalar's shape so.
    if (shape == Integers{0} && call.input(0).size() == 1) shape.clear();
    return reshape_inferring(call.input(0), as_shape(shape));
}

Outputs squeeze_axes(const Call& call) {
    const Tensor x = call.input(0);
    std::set<int64_t> axes;
    for (const int64_t axis : call.table.numbers<int32_t>(0)) axes.insert(x.axis(axis));
    if (axes.empty())
        for (int64_t axis = 0; axis < x.rank(); ++axis)
            if (x.extent(axis) == 1) axes.insert(axis);
    return squeeze(x, {axes.begin(), axes.end()});
}

Outputs permute(const Call& call) {
    const Tensor x = call.input(0);
    Integers permutation = call.integers(1);
    for (int64_t& axis : permutation) axis = x.axis(axis);
    return transpose(x, permutation);
}

Outputs shape_of(const Call& call) {
    return cast(call.builder.extents(call.input(0).shape()), call.output_dtype());
}

Outputs broadcast_shapes(const Call& call) {
    Shape longer = call.extents(0), shorter = call.extents(1);
    if (longer.size() < shorter.size()) std::swap(longer, shorter);
    for (size_t axis = longer.size() - shorter.size(); const Index& extent : shorter) {
        Index& result = longer[axis++];
        if (result == 1) result = extent;
        if (extent != 1) call.builder.require_equal(result, extent, "the extents that it broadcasts");
    }
    return cast(call.builder.extents(longer), call.output_dtype());
}

Index float_count(const Call& call) {
    const auto number = [&](size_t position) {
        const std::optional<Elements> known = call.builder.known_elements(reshape(call.input(position), {}));
        if (!known) throw DependsOnData(Diagnostic{"its length is known only when the model runs"});
        return static_cast<float>(std::get<double>(known->at(0)));
    };
    const float count = std::ceil((number(1) - number(0)) / number(2));
    if (!(count >= 0 && count < 1e12)) fail("its step does not lead from its start to its limit");
    return static_cast<int64_t>(count);
}

Index integer_count(const Call& call) {
    const int64_t step = call.integer(2);
    if (step == 0) fail("its step is 0");
    const Index distance = call.extent(1) - call.extent(0);
    return call.builder.ranges().simplify(
        max(step > 0 ? ceil_div(distance, step) : ceil_div(-distance, -Index(step)), 0));
}

Outputs range(const Call& call) {
    const Tensor start = reshape(call.input(0), {});
    if (call.input(1).dtype() != start.dtype() || call.input(2).dtype() != start.dtype())
        fail("its start, limit and step must be of one type");
    const Index count = is_float(start.dtype()) ? float_count(call) : integer_count(call);
    return emit(Opcode::Range, {start, reshape(call.input(2), {})}, {{"count", Shape{count}}});
}

Outputs zeros_like(const Call& call) {
    if (call.is_quantized()) return filled(call.output_zero(), call.input(0).shape());
    return emit(Opcode::ZerosLike, {call.input(0)});
}

Outputs tile(const Call& call) {
    return emit(Opcode::Tile, {call.input(0)}, {{"multiples", call.extents(1)}});
}

}  // namespace

Rules shape_rules() {
    return {
        {"RESHAPE", reshape_tensor, 17},
        {"SQUEEZE", squeeze_axes, 30},
        {"EXPAND_DIMS", [](const Call& call) { return unsqueeze(call.input(0), {call.integer(1)}); }},
        {"TRANSPOSE", permute},
        {"SHAPE", shape_of},
        {"RANK", [](const Call& call) { return scalar_of(call.builder, call.input(0).rank(), call.output_dtype()); }},
        {"BROADCAST_ARGS", broadcast_shapes},
        {"BROADCAST_TO", [](const Call& call) { return broadcast_to(call.input(0), call.extents(1)); }},
        {"FILL", [](const Call& call) { return filled(call.input(1), call.extents(0)); }},
        {"RANGE", range, 0, "its length must not depend on data"},
        {"ZEROS_LIKE", zeros_like},
        {"TILE", tile},
        {"MATRIX_DIAG", directly(Opcode::MatrixDiag)},
        {"MATRIX_SET_DIAG", directly(Opcode::MatrixSetDiag)},
    };
}

}  // namespace Mln::Circle
