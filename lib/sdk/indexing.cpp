// The operations that read and write at positions that are data.
#include <mln/sdk/functional.hpp>

#include <array>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

Tensor scatter(Emitter& emit, const Tensor& input, const Tensor& places, const Tensor& updates, ScatterMode mode) {
    constexpr std::array reductions{"none", "add", "mul", "min", "max"};
    return emit.main(Opcode::ScatterND, {places, updates, input},
                     {{"reduction", reductions.at(static_cast<size_t>(mode))}});
}

/// Each element's own subscript along an axis.
Tensor subscripts(Emitter& emit, const Shape& shape, size_t axis) {
    Shape column(shape.size() - axis, 1);
    column.front() = shape[axis];
    return emit.helper(Opcode::BroadcastTo, {emit.reshape(emit.positions(shape[axis]), column)},
                       {{"shape", emit.indices(shape)}});
}

}  // namespace

Tensor TakeAlong::build(Operations& operations, const Tensor& input, const Tensor& indices, int64_t axis) {
    return Emitter::run(operations, "take_along", {input, indices}, Opcode::GatherElements, {{"axis", axis}});
}

Tensor GatherND::build(Operations& operations, const Tensor& input, const Tensor& indices) {
    return Emitter::run(operations, "gather_nd", {input, indices}, Opcode::GatherND);
}

Tensor OneHot::build(Operations& operations, const Tensor& indices, const Extent& classes) {
    return Emitter::run(operations, "one_hot", {indices}, [&](Emitter& emit) {
        return emit.main(Opcode::OneHot, {indices, emit.value_of(1), emit.value_of(0)},
                         {{"depth", emit.indices({classes})}});
    });
}

Tensor ReverseSequence::build(Operations& operations, const Tensor& input, const Tensor& lengths, int64_t axis,
                              int64_t batch_axis) {
    return Emitter::run(operations, "reverse_sequence", {input, lengths}, Opcode::ReverseSequence,
                        {{"sequence_axis", axis}, {"batch_axis", batch_axis}});
}

Tensor UpdateSlice::build(Operations& operations, const Tensor& input, const Tensor& update, const Tensor& begins) {
    return Emitter::run(operations, "update_slice", {input, update, begins}, Opcode::DynamicUpdateSlice);
}

Tensor Scatter::build(Operations& operations, const Tensor& input, const Tensor& indices, const Tensor& updates,
                      int64_t axis, ScatterMode mode) {
    return Emitter::run(operations, "scatter", {input, indices, updates}, [&](Emitter& emit) {
        const size_t rank = input.shape().size(), chosen = axis_of(input, axis);
        require_rank(indices, rank);
        if (is_float(indices.dtype()) || indices.dtype() == DType::Bool) fail("its indices must be integers");
        Tensors coordinates;
        coordinates.reserve(rank);
        for (size_t each = 0; each < rank; ++each)
            coordinates.push_back(each == chosen ? emit.cast(indices, DType::Int64)
                                                 : subscripts(emit, indices.shape(), each));
        return scatter(emit, input, emit.helper(Opcode::Pack, coordinates, {{"axis", int64_t{-1}}}), updates, mode);
    });
}

Tensor ScatterND::build(Operations& operations, const Tensor& input, const Tensor& indices, const Tensor& updates,
                        ScatterMode mode) {
    return Emitter::run(operations, "scatter_nd", {input, indices, updates},
                        [&](Emitter& emit) { return scatter(emit, input, indices, updates, mode); });
}

Tensor SegmentSum::build(Operations& operations, const Tensor& rows, const Tensor& segments, const Extent& count) {
    return Emitter::run(operations, "segment_sum", {rows, segments}, [&](Emitter& emit) {
        return emit.main(Opcode::SegmentSum, {rows, segments}, {{"segments", emit.indices({count})}});
    });
}

Tensor Densify::build(Operations& operations, const Tensor& values, const Tensor& positions, const Shape& shape) {
    return Emitter::run(operations, "densify", {values, positions}, [&](Emitter& emit) {
        return emit.main(Opcode::Densify, {values, positions}, {{"shape", emit.indices(shape)}});
    });
}

}  // namespace Mln::Sdk::Functional
