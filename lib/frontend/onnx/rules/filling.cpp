// Operators that make a large tensor out of a small one.
#include "frontend/import/estimate.hpp"
#include "frontend/onnx/call.hpp"
#include "frontend/onnx/rules/common.hpp"

namespace Mln::Onnx {
namespace {

/// Stretches one axis where only the dimensions' values say which of the two extents is 1, if either is.
Tensor stretched_when_run(const Tensor& x, int64_t axis, const Index& wanted) {
    Builder& builder = x.builder();
    const Index& own = x.extent(axis);
    const bool may_stretch = !own.constant() && !builder.ranges().proves_at_most(2, own);
    const Index& may_be_one = may_stretch ? own : wanted;
    const auto distance = [](const Index& a, const Index& b) { return max(a - b, b - a); };
    const Index misfit = builder.ranges().simplify(min(distance(may_be_one, 1), distance(own, wanted)));
    const std::string fault = fmt::format("an extent of {} cannot be expanded to {}", own, wanted);
    if (builder.ranges().proves_at_most(1, misfit)) fail("{}", fault);
    builder.add(Opcode::Check, {}, {{"zeros", Shape{misfit}}, {"otherwise", fault}});
    return may_stretch ? gather(x, minimum(iota(builder, wanted), scalar_of(builder, own - 1)), axis) : x;
}

Outputs expand(const Call& call) {
    Tensor x = call.input(0);
    Shape target = bounded_extents(call, 1);
    if (const int64_t missing = x.rank() - std::ssize(target); missing > 0) target.insert(target.begin(), missing, 1);
    const Ranges& ranges = call.builder().ranges();
    for (int64_t axis = -x.rank(); axis < 0; ++axis) {
        Index& wanted = target.end()[axis];
        if (x.extent(axis) == 1) continue;
        if (!ranges.proves_equal(wanted, 1) && !ranges.proves_equal(wanted, x.extent(axis)))
            x = stretched_when_run(x, axis, wanted);
        wanted = x.extent(axis);
    }
    return broadcast_to(x, target);
}

Outputs tile(const Call& call) {
    const Tensor x = call.input(0);
    const Shape multiples = bounded_extents(call, 1);
    return multiples == Shape(x.rank(), 1) ? x : emit(Opcode::Tile, {x}, {{"multiples", multiples}});
}

Outputs constant_of_shape(const Call& call) {
    const Tensor value =
        call.has("value") ? call.tensor_attribute("value") : call.builder().literal(DType::Float32, {}, {0.0});
    return filled(value, bounded_extents(call, 0));
}

/// How many steps of `delta` start before `distance` is covered, as an i64 scalar.
Tensor step_count(Tensor distance, Tensor delta) {
    if (is_float(delta.dtype())) {
        const Tensor steps = emit(Opcode::Ceil, {cast(distance, DType::Float64) / cast(delta, DType::Float64)});
        return maximum(cast(steps, DType::Int64), 0.0);
    }
    distance = select(less(delta, 0.0), -distance, distance);
    delta = emit(Opcode::Abs, {delta});
    return maximum(distance + delta - 1.0, 0.0) / delta;
}

Outputs range(const Call& call) {
    Builder& builder = call.builder();
    const DType dtype = call.input(0).dtype();
    const bool is_half = is_float(dtype) && bits_of(dtype) < 32;
    const DType stash = dtype_of(call.int_attribute("stash_type", 1));
    const DType wide = is_half ? stash : is_float(dtype) ? dtype : DType::Int64;
    const auto scalar = [&](size_t position) { return cast(reshape(call.input(position), {}), wide); };
    const Tensor start = scalar(0), delta = scalar(2);
    if (builder.known_integers(delta) == Shape{0}) fail("its delta is 0");
    const std::optional<Shape> count = find_extents(step_count(scalar(1) - start, delta));
    if (!count) {
        const size_t culprit = !builder.known_integers(call.input(1)) ? 1 : !builder.known_integers(start) ? 0 : 2;
        throw NeedsBound(culprit, "its length is known only when the model runs, and nothing in the model bounds it");
    }
    return cast(emit(Opcode::Range, {start, delta}, {{"count", *count}}), dtype);
}

/// For each element of the last two axes, how far it lies above the main diagonal.
Tensor diagonal_numbers(const Tensor& x) {
    return iota(x.builder(), x.extent(-1)) - unsqueeze(iota(x.builder(), x.extent(-2)), {1});
}

Outputs eye_like(const Call& call) {
    const Tensor x = ranked_input(call, 0, 2);
    const Tensor ones = equal(diagonal_numbers(x), scalar_of(call.builder(), call.int_attribute("k", 0)));
    return cast(ones, call.has("dtype") ? dtype_of(call.int_attribute("dtype")) : x.dtype());
}

Outputs triangle(const Call& call) {
    const Tensor x = call.input(0), diagonals = diagonal_numbers(x);
    const Tensor k = call.optional(1) ? cast(reshape(call.input(1), {}), DType::Int64) : scalar_of(call.builder(), 0);
    return select(call.flag("upper", true) ? at_most(k, diagonals) : at_most(diagonals, k), x, 0.0);
}

Outputs one_hot(const Call& call) {
    const Tensor depth = cast(reshape(call.input(1), {}), DType::Int64), values = reshape(call.input(2), {2});
    const std::optional<Shape> found = find_extents(depth);
    Tensor indices = cast(call.input(0), DType::Int64);
    if (call.opset() >= 11) indices = select(less(indices, 0.0), indices + depth, indices);
    return emit(Opcode::OneHot, {indices, slice(values, 0, 1, 1), slice(values, 0, 0, 1)},
                {{"depth", found ? *found : call.extents(1)}, {"axis", call.int_attribute("axis", -1)}});
}

}  // namespace

Rules filling_rules() {
    return {
        {"Expand", 8, expand, sizes_need_bounds},
        {"Tile", 6, tile, sizes_need_bounds},
        {"ConstantOfShape", 9, constant_of_shape, sizes_need_bounds},
        {"Range", 11, range, sizes_need_bounds},
        {"EyeLike", 9, eye_like},
        {"Trilu", 14, triangle},
        {"OneHot", 9, one_hot, sizes_need_bounds},
    };
}

}  // namespace Mln::Onnx
