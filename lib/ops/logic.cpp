// Comparisons, selections, and operations on bools and on bits.
#include "ops/elementwise.hpp"

namespace Mln {
namespace {

DType ordering(const Inference& inference) {
    common_number_dtype(inference);
    return DType::Bool;
}

DType equality(const Inference& inference) {
    common_dtype(inference);
    return DType::Bool;
}

DType bools(const Inference& inference) {
    if (common_dtype(inference) != DType::Bool) fail("it needs bools, not {}", name_of(common_dtype(inference)));
    return DType::Bool;
}

DType integers(const Inference& inference) {
    const DType dtype = common_number_dtype(inference);
    if (is_float(dtype)) fail("it needs integers, not {}", name_of(dtype));
    return dtype;
}

/// For floats this is not the negation of `less`, since NaN has no order.
Formula at_most(size_t lower, size_t upper) {
    return [=](const Point& point) {
        if (!is_float(point.x().dtype)) return negation(less(point.operands[upper], point.operands[lower]));
        const Expr low = point.named(lower), high = point.named(upper);
        return either(less(low, high), equal(low, high));
    };
}

DType selected_dtype(const Inference& inference) {
    const DType condition = inference.operands[0].dtype, a = inference.operands[1].dtype,
                b = inference.operands[2].dtype;
    if (condition != DType::Bool) fail("its condition is {}, but must be bool", name_of(condition));
    if (a != b) fail("it chooses between {} and {}; cast one", name_of(a), name_of(b));
    return a;
}

/// The choices have one shape. The condition has that too, or is a scalar, or a vector that picks whole rows.
Types infer_select(Inference& inference) {
    const Shape &condition = inference.operands[0].shape, &shape = inference.operands[1].shape;
    const Shape& other = ranked(inference, 2, shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis)
        inference.require_equal(shape[axis], other[axis], "extents of its two choices");
    if (condition.size() != shape.size() && condition.size() > std::min<size_t>(shape.size(), 1))
        fail("a condition of the shape {} cannot choose from {}", text_of(condition), text_of(shape));
    for (size_t axis = 0; axis < condition.size(); ++axis)
        inference.require_equal(condition[axis], shape[axis], "extents of its condition and its choices");
    return {{selected_dtype(inference), shape}};
}

std::vector<LazyTensor> lower_select(Lowering& lowering) {
    return lowering.result([tensors = lowering.operands](KernelBuilder& kernel, const Shape& at) {
        const Shape leading(at.begin(), at.begin() + std::ssize(tensors[0].shape));
        return compute(Op::Select, {tensors[0].element(kernel, leading), tensors[1].element(kernel, at),
                                    tensors[2].element(kernel, at)});
    });
}

/// A narrower type gives a new last axis for the pieces of an element, lowest first. A wider one takes it away.
Types infer_bitcast(Inference& inference) {
    const TensorType& input = inference.operands[0];
    const DType dtype = dtype_attribute(inference.node);
    const int from = bits_of(input.dtype), to = bits_of(dtype);
    if (std::min(from, to) < 8) fail("it needs types of whole bytes");
    if (from == to) return {{dtype, input.shape}};
    if (from > to) return {{dtype, replace_tail(input.shape, 0, {from / to})}};
    inference.require_equal(ranked_at_least(inference, 0, 1).back(), to / from,
                            "its last extent and the number of pieces in an element");
    return {{dtype, replace_tail(input.shape, 1)}};
}

DType word_for(DType dtype) {
    const int bits = bits_of(dtype);
    return bits == 8 ? DType::UInt8 : bits == 16 ? DType::UInt16 : bits == 32 ? DType::UInt32 : DType::UInt64;
}

std::vector<LazyTensor> lower_bitcast(Lowering& lowering) {
    const LazyTensor input = lowering.operands[0];
    const DType dtype = lowering.type().dtype, source_word = word_for(input.dtype), word = word_for(dtype);
    const int from = bits_of(input.dtype), to = bits_of(dtype);
    return lowering.result([=](KernelBuilder& kernel, const Shape& at) {
        if (from == to) return bitcast(dtype, input.element(kernel, at));
        if (from > to) {
            const Expr whole = bitcast(source_word, input.element(kernel, replace_tail(at, 1)));
            const Expr moved = compute(Op::ShiftRight, {whole, cast(source_word, index_value(at.back() * to))});
            return bitcast(dtype, cast(word, moved));
        }
        Expr whole = constant(word, 0.0);
        for (int64_t piece = 0; piece < to / from; ++piece) {
            const Expr bits = cast(word, bitcast(source_word, input.element(kernel, replace_tail(at, 0, {piece}))));
            whole = compute(Op::Or, {whole, compute(Op::ShiftLeft, {bits, constant(word, piece * from)})});
        }
        return bitcast(dtype, whole);
    });
}

}  // namespace

Family logic_operators() {
    const std::vector<OperandSpec> one{{"input"}}, two{{"left"}, {"right"}},
        choices{{"condition"}, {"chosen"}, {"otherwise"}};
    return {
        elementwise(Opcode::Less, two, ordering, primitive(Op::Less)),
        elementwise(Opcode::Greater, two, ordering, [](const Point& point) { return less(point.y(), point.x()); }),
        elementwise(Opcode::LessEqual, two, ordering, at_most(0, 1)),
        elementwise(Opcode::GreaterEqual, two, ordering, at_most(1, 0)),
        elementwise(Opcode::Equal, two, equality, primitive(Op::Equal)),
        elementwise(Opcode::NotEqual, two, equality,
                    [](const Point& point) { return negation(equal(point.x(), point.y())); }),
        elementwise(Opcode::LogicalAnd, two, bools, primitive(Op::And)),
        elementwise(Opcode::LogicalOr, two, bools, primitive(Op::Or)),
        elementwise(Opcode::LogicalNot, one, bools, [](const Point& point) { return negation(point.x()); }),
        elementwise(Opcode::BitwiseAnd, two, integers, primitive(Op::And)),
        elementwise(Opcode::BitwiseOr, two, integers, primitive(Op::Or)),
        elementwise(Opcode::BitwiseXor, two, integers, primitive(Op::Xor)),
        elementwise(Opcode::LeftShift, two, integers, primitive(Op::ShiftLeft)),
        elementwise(Opcode::RightShift, two, integers, primitive(Op::ShiftRight)),
        elementwise(Opcode::SelectV2, choices, selected_dtype, primitive(Op::Select)),
        // These two are not Elementwise, as their operands do not line up with the result by numpy's rule.
        {Opcode::Select, Category::Movement, choices, {}, infer_select, lower_select},
        {Opcode::Bitcast, Category::Movement, one, {{"dtype", "", required}}, infer_bitcast, lower_bitcast},
    };
}

}  // namespace Mln
