// Running sums and products, and the determinant, which is a running product of pivots.
#include "ops/statements.hpp"

namespace Mln {
namespace {

bool adds_logarithms(const Node& node) {
    return node.opcode == Opcode::CumSum && node.integer("logarithms") != 0;
}

/// log(exp(a) + exp(b)). Equal infinities have no difference, so equal operands are set apart.
Expr logarithm_of_sum(const Expr& a, const Expr& b) {
    const Expr gap = select(equal(a, b), constant(a.dtype, 0.0), compute(Op::Abs, {a - b}));
    return maximum(a, b) + compute(Op::Log, {constant(a.dtype, 1.0) + compute(Op::Exp, {-gap})});
}

Types infer_running(Inference& inference) {
    if (adds_logarithms(inference.node)) common_float_dtype(inference);
    const TensorType& input = inference.operands[0];
    if (input.dtype == DType::Bool) fail("it needs numbers, not bool");
    axis_of(inference.node.integer("axis"), input.shape.size());
    return {{input.dtype, input.shape}};
}

/// The axes after the one that is scanned stay innermost, so that they can be vectorised.
std::vector<LazyTensor> lower_running(Lowering& lowering) {
    KernelBuilder& kernel = lowering.kernel;
    const Node& node = lowering.node;
    const LazyTensor& input = lowering.operands[0];
    const Op op = node.opcode == Opcode::CumSum ? Op::Add : Op::Mul;
    const size_t axis = axis_of(node.integer("axis"), input.shape.size());
    const bool exclusive = node.integer("exclusive") != 0;
    const Index& length = input.shape[axis];
    // A term adds ever less to the logarithm of a growing sum, and f32 would soon round it away.
    const bool logarithms = adds_logarithms(node);
    const Expr identity = logarithms ? lowest(DType::Float64) : simple_combiner(op, input.dtype).identities[0];

    const Array result(kernel, "running", input.dtype, input.shape);
    each_apart(kernel, section(input.shape, 0, axis), [&](const Shape& outer) {
        const Array totals(kernel, "totals", uniform(identity, from(input.shape, axis + 1)));
        in_order(kernel, "step", length, [&](const Index& step) {
            const Shape row = joined(outer, {node.integer("reverse") != 0 ? length - 1 - step : step});
            each_apart(kernel, totals.shape(), [&](const Shape& inner) {
                const Shape at = joined(row, inner);
                const Expr total = totals.get(inner);
                const Expr term = kernel.let("term", cast(total.dtype, input.element(kernel, at)));
                if (exclusive) result.set(at, cast(input.dtype, total));
                totals.set(inner, logarithms ? logarithm_of_sum(total, term) : compute(op, {total, term}));
                if (!exclusive) result.set(at, cast(input.dtype, total));
            });
        });
    });
    return {result.view()};
}

Types infer_determinant(Inference& inference) {
    const Shape& shape = ranked_at_least(inference, 0, 2);
    inference.require_equal(shape[shape.size() - 2], shape.back(), "the sides of its matrices");
    return {{common_float_dtype(inference), replace_tail(shape, 2)}};
}

/// The row from the diagonal down whose element in that column is largest.
Index pivot_row(KernelBuilder& kernel, const Array& matrix, const Index& column) {
    const Index& side = matrix.shape()[0];
    const Variable best(kernel, "pivot_row", index_value(column));
    const auto magnitude = [&](const Index& row) { return compute(Op::Abs, {matrix.get({row, column})}); };
    in_order(kernel, "below", side - 1 - column, [&](const Index& below) {
        const Index row = column + 1 + below;
        best.set(select(less(magnitude(best.below(side)), magnitude(row)), index_value(row), best.get()));
    });
    return best.below(side);
}

/// Gaussian elimination with partial pivoting. It overwrites the matrix.
Expr determinant_of(KernelBuilder& kernel, const Array& matrix, DType dtype) {
    const Index& side = matrix.shape()[0];
    const Expr zero = constant(dtype, 0.0);
    const Variable determinant(kernel, "determinant", constant(dtype, 1.0));
    in_order(kernel, "column", side, [&](const Index& column) {
        const Index chosen = pivot_row(kernel, matrix, column), rest = side - 1 - column;
        each_apart(kernel, {side}, [&](const Shape& at) {
            const Expr displaced = snapshot(kernel, "displaced", matrix.get({column, at[0]}));
            matrix.set({column, at[0]}, matrix.get({chosen, at[0]}));
            matrix.set({chosen, at[0]}, displaced);
        });
        const Expr pivot = matrix.get({column, column});
        determinant.set(determinant.get() * select(equal(index_value(chosen), index_value(column)), pivot, -pivot));
        each_apart(kernel, {rest, rest}, [&](const Shape& offset) {
            const Shape at{column + 1 + offset[0], column + 1 + offset[1]};
            const Expr factor = select(equal(pivot, zero), zero, matrix.get({at[0], column}) / pivot);
            matrix.set(at, matrix.get(at) - factor * matrix.get({column, at[1]}));
        });
    });
    return determinant.get();
}

std::vector<LazyTensor> lower_determinant(Lowering& lowering) {
    KernelBuilder& kernel = lowering.kernel;
    const LazyTensor& input = lowering.operands[0];
    const Array result(kernel, "determinants", input.dtype, lowering.type().shape);
    result.assign([&](const Shape& which) {
        const Array matrix(kernel, "matrix", input.dtype, from(input.shape, which.size()));
        matrix.assign([&](const Shape& at) { return input.element(kernel, joined(which, at)); });
        return determinant_of(kernel, matrix, input.dtype);
    });
    return {result.view()};
}

}  // namespace

Family scan_operators() {
    const std::vector<AttributeSpec> running{{"axis", int64_t{0}}, {"exclusive", int64_t{0}}, {"reverse", int64_t{0}}};
    std::vector<AttributeSpec> summing = running;
    summing.push_back({"logarithms", int64_t{0}});
    return {
        // With `logarithms`, the terms and the sums are given by their natural logarithms.
        {Opcode::CumSum, Category::Sequential, {{"input"}}, summing, infer_running, lower_running},
        {Opcode::CumProd, Category::Sequential, {{"input"}}, running, infer_running, lower_running},
        {Opcode::Determinant, Category::Sequential, {{"input"}}, {}, infer_determinant, lower_determinant},
    };
}

}  // namespace Mln
