// The operations that make tensors of extents and numbers, or by repeating a smaller one.
#include <mln/sdk/functional.hpp>

#include <algorithm>
#include <cstdlib>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

/// Keeps the elements for which `keeps` holds of row + diagonal and column.
Tensor triangle(Operations& operations, std::string_view kind, Opcode keeps, const Tensor& input, int64_t diagonal) {
    return Emitter::run(operations, kind, {input}, [&](Emitter& emit) {
        const Tensor rows = emit.reshape(emit.positions(input.extent(-2), diagonal), {input.extent(-2), 1});
        const Tensor kept = emit.helper(keeps, {rows, emit.positions(input.extent(-1))});
        return emit.main(Opcode::SelectV2, {kept, input, emit.scalar(0, input.dtype())});
    });
}

}  // namespace

Tensor ExtentValue::build(Operations& operations, const Extent& extent, DType dtype) {
    return Emitter::run(operations, "extent_value", {},
                        [&](Emitter& emit) { return emit.cast(emit.value_of(extent), dtype); });
}

Tensor Range::build(Operations& operations, const Extent& end) {
    return build(operations, 0, end);
}

Tensor Range::build(Operations& operations, const Extent& start, const Extent& end, int64_t step) {
    return Emitter::run(operations, "range", {}, [&](Emitter& emit) {
        if (step == 0) fail("its step cannot be 0");
        const Index distance = emit.indices({step > 0 ? end - start : start - end})[0];
        return emit.main(Opcode::Range, {emit.value_of(start), emit.value_of(step)},
                         {{"count", Mln::Shape{ceil_div(distance, std::abs(step))}}});
    });
}

Tensor Full::build(Operations& operations, const Operand& value, const Shape& shape) {
    return Emitter::run(operations, "full", with_optional({}, value.tensor), [&](Emitter& emit) {
        return emit.main(Opcode::Fill, {emit.tensor(value, DType::Float32)}, {{"shape", emit.indices(shape)}});
    });
}

Tensor ZerosLike::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "zeros_like", {x}, Opcode::ZerosLike);
}

Tensor Expand::build(Operations& operations, const Tensor& input, const Shape& shape) {
    return Emitter::run(operations, "expand", {input}, [&](Emitter& emit) {
        Shape extents = shape;
        for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
            if (shape[axis] == -1) extents[axis] = input.extent(axis - std::ssize(shape));
        return emit.main(Opcode::BroadcastTo, {input}, {{"shape", emit.indices(extents)}});
    });
}

Tensor Tile::build(Operations& operations, const Tensor& input, const Shape& repeats) {
    return Emitter::run(operations, "tile", {input}, [&](Emitter& emit) {
        const size_t rank = std::max(input.shape().size(), repeats.size());
        const auto padded = [&](Shape shape) {
            shape.insert(shape.begin(), rank - shape.size(), 1);
            return shape;
        };
        return emit.main(Opcode::Tile, {emit.reshape(input, padded(input.shape()))},
                         {{"multiples", emit.indices(padded(repeats))}});
    });
}

Tensor DiagEmbed::build(Operations& operations, const Tensor& diagonal) {
    return Emitter::run(operations, "diag_embed", {diagonal}, Opcode::MatrixDiag);
}

Tensor DiagonalScatter::build(Operations& operations, const Tensor& input, const Tensor& diagonal) {
    return Emitter::run(operations, "diagonal_scatter", {input, diagonal}, Opcode::MatrixSetDiag);
}

Tensor Tril::build(Operations& operations, const Tensor& input, int64_t diagonal) {
    return triangle(operations, "tril", Opcode::GreaterEqual, input, diagonal);
}

Tensor Triu::build(Operations& operations, const Tensor& input, int64_t diagonal) {
    return triangle(operations, "triu", Opcode::LessEqual, input, diagonal);
}

}  // namespace Mln::Sdk::Functional
