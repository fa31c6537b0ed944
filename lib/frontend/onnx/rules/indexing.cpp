// Operators that choose elements by indices.
#include "frontend/onnx/rule.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

/// ONNX counts a negative index from the end.
Tensor look_up(const Call& call, Opcode opcode, const std::string& attribute) {
    return emit(opcode, {call.input(0), call.input(1)},
                {{attribute, call.int_attribute(attribute, 0)}, {"negative", int64_t{1}}});
}

/// The one position that the indices name, if it is known in advance.
std::optional<Index> only_position(const Tensor& indices, const Index& length) {
    if (indices.size() != 1 || is_float(indices.dtype())) return std::nullopt;
    const std::optional<Shape> known = indices.builder().known_integers(indices);
    if (!known) return std::nullopt;
    const Index& index = known->front();
    const Ranges& ranges = indices.builder().ranges();
    const int64_t least = ranges.lower_bound(index).value(), most = ranges.upper_bound(index).value();
    const int64_t longest = ranges.upper_bound(length).value();
    if (least >= longest || most < -longest) fail("its index {} is outside an axis of extent {}", index, length);
    return least >= 0 ? std::optional(index) : most < 0 ? std::optional(index + length) : std::nullopt;
}

Outputs gather_rule(const Call& call) {
    const Tensor table = call.input(0), indices = call.input(1);
    const int64_t axis = table.axis(call.int_attribute("axis", 0));
    const std::optional<Index> position = only_position(indices, table.extent(axis));
    if (!position) return look_up(call, Opcode::Gather, "axis");
    Shape shape = table.shape();
    shape.insert(shape.erase(shape.begin() + axis), indices.rank(), 1);
    return reshape(slice(table, axis, *position, 1), shape);
}

Outputs reverse_sequence(const Call& call) {
    return emit(
        Opcode::ReverseSequence, {call.input(0), call.input(1)},
        {{"sequence_axis", call.int_attribute("time_axis", 0)}, {"batch_axis", call.int_attribute("batch_axis", 1)}});
}

/// For each batch entry and each position in the cache, the position in the update that would go there.
Tensor update_positions(const Call& call, const Index& room, const Index& length) {
    Builder& builder = call.builder();
    const Index batch = call.input(0).extent(0);
    const Tensor starts = call.optional(2) ? cast(reshape(call.input(2), {batch, 1}), DType::Int64)
                                           : filled(scalar_of(builder, 0), {batch, 1});
    const std::string mode = call.text_attribute("mode", "linear");
    if (mode == "circular") return emit(Opcode::FloorMod, {iota(builder, room) - starts, scalar_of(builder, room)});
    if (mode != "linear") fail("its mode is {}, not linear or circular", quote(mode));
    // Looking the starts up among those that fit makes any other an error.
    return iota(builder, room) - gather(iota(builder, room - length + 1), starts);
}

Outputs tensor_scatter(const Call& call) {
    Builder& builder = call.builder();
    const Tensor cache = call.input(0), update = call.input(1);
    const int64_t axis = cache.axis(call.int_attribute("axis", -2));
    if (axis == 0) fail("its axis cannot be the batch");
    if (update.rank() != cache.rank()) fail("the ranks of its cache and its update differ");
    for (int64_t other = 0; other < cache.rank(); ++other)
        if (other != axis)
            builder.require_equal(cache.extent(other), update.extent(other), "extents of the cache and the update");
    const Index &room = cache.extent(axis), &length = update.extent(axis);
    builder.require_equal(min(length, room), length, "the part of the update that fits and the whole of it");

    const Tensor positions = update_positions(call, room, length), count = scalar_of(builder, length);
    // An empty update still needs an element to look up.
    Shape none(cache.rank()), spare = none, mask(cache.rank(), 1);
    spare[axis] = builder.ranges().simplify(max(1 - length, 0));
    const Tensor nearest = maximum(minimum(positions, count - 1.0), 0.0);
    const Tensor written =
        emit(Opcode::Gather, {pad(update, none, spare), nearest}, {{"axis", axis}, {"batch_dims", int64_t{1}}});
    mask[0] = cache.extent(0), mask[axis] = room;
    const Tensor is_written = emit(Opcode::LogicalAnd, {at_most(0.0, positions), less(positions, count)});
    return select(reshape(is_written, mask), written, cache);
}

}  // namespace

Rules indexing_rules() {
    return {
        {"Gather", 1, gather_rule},
        {"GatherElements", 11, [](const Call& call) { return look_up(call, Opcode::GatherElements, "axis"); }},
        {"GatherND", 11, [](const Call& call) { return look_up(call, Opcode::GatherND, "batch_dims"); }},
        {"ReverseSequence", 10, reverse_sequence},
        {"TensorScatter", 24, tensor_scatter},
    };
}

}  // namespace Mln::Onnx
