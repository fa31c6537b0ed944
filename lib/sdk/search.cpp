// Scans, and the operations that pick elements by their values.
#include <mln/sdk/functional.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

TopK::Result first_in_order(Emitter& emit, const Tensor& input, const Extent& count, int64_t axis, bool largest) {
    const Attributes attributes{
        {"k", emit.indices({count})}, {"axis", axis}, {"largest", int64_t{largest}}, {"dtype", "i64"}};
    const Tensors results = emit.results_of(emit.main(Opcode::TopKV2, {input}, attributes));
    return {results[0], results[1]};
}

}  // namespace

Tensor CumSum::build(Operations& operations, const Tensor& input, int64_t axis) {
    return Emitter::run(operations, "cumsum", {input}, [&](Emitter& emit) {
        const Tensor terms = input.dtype() == DType::Bool ? emit.cast(input, DType::Int64) : input;
        return emit.main(Opcode::CumSum, {terms}, {{"axis", axis}});
    });
}

Tensor CumProd::build(Operations& operations, const Tensor& input, int64_t axis) {
    return Emitter::run(operations, "cumprod", {input}, Opcode::CumProd, {{"axis", axis}});
}

Tensor LogCumSumExp::build(Operations& operations, const Tensor& input, int64_t axis) {
    return Emitter::run(operations, "logcumsumexp", {input}, Opcode::CumSum,
                        {{"axis", axis}, {"logarithms", int64_t{1}}});
}

Tensor Determinant::build(Operations& operations, const Tensor& input) {
    return Emitter::run(operations, "determinant", {input}, Opcode::Determinant);
}

TopK::Result TopK::build(Operations& operations, const Tensor& input, const Extent& k, int64_t axis, bool largest) {
    return Emitter::run(operations, "top_k", {input},
                        [&](Emitter& emit) { return first_in_order(emit, input, k, axis, largest); });
}

TopK::Result Sort::build(Operations& operations, const Tensor& input, int64_t axis, bool descending) {
    return Emitter::run(operations, "sort", {input}, [&](Emitter& emit) {
        return first_in_order(emit, input, input.extent(axis), axis, descending);
    });
}

NonZero::Result NonZero::build(Operations& operations, const Tensor& input) {
    return Emitter::run(operations, "nonzero", {input}, [&](Emitter& emit) {
        const Tensors results = emit.results_of(emit.main(Opcode::Where, {input}));
        return Result{results[0], results[1]};
    });
}

Unique::Result Unique::build(Operations& operations, const Tensor& input) {
    return Emitter::run(operations, "unique", {input}, [&](Emitter& emit) {
        const Tensors results =
            emit.results_of(emit.main(Opcode::Unique, {input}, {{"sorted", int64_t{1}}, {"dtype", "i64"}}));
        return Result{.values = results[0], .inverse = results[1], .appearances = results[4], .count = results[2]};
    });
}

NonMaxSuppression::Result NonMaxSuppression::build(Operations& operations, const Tensor& boxes, const Tensor& scores,
                                                   double iou_threshold, const Extent& most) {
    return Emitter::run(operations, "non_max_suppression", {boxes, scores}, [&](Emitter& emit) {
        const Tensors operands{boxes, scores, emit.scalar(iou_threshold, boxes.dtype())};
        const Attributes attributes{{"max_output_size", emit.indices({most})}, {"strict", int64_t{1}}};
        const Tensors results = emit.results_of(emit.main(Opcode::NonMaxSuppressionV4, operands, attributes));
        return Result{emit.cast(results[0], DType::Int64), emit.cast(results[1], DType::Int64)};
    });
}

}  // namespace Mln::Sdk::Functional
