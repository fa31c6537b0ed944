#include "ops/families.hpp"

#include <algorithm>

#include "ops/operators.hpp"
#include "ops/shapes.hpp"
#include "ops/wide_result.hpp"
#include "support/lexer.hpp"

namespace Mln {

#define MLN_FAMILY(name) Family name##_operators();
#include "ops/families.def"
#undef MLN_FAMILY

const OperatorSet& builtin_operators() {
    static const OperatorSet operators = [] {
        OperatorSet all;
#define MLN_FAMILY(name) \
    for (const Operator& definition : name##_operators()) all.emplace(definition.opcode, definition);
#include "ops/families.def"
#undef MLN_FAMILY
        return all;
    }();
    return operators;
}

size_t axis_of(int64_t axis, size_t rank) {
    const auto count = static_cast<int64_t>(rank);
    if (axis < -count || axis >= count) fail("a tensor of rank {} has no axis {}", rank, axis);
    return axis < 0 ? axis + count : axis;
}

DType dtype_attribute(const Node& node) {
    const std::optional<DType> dtype = parse_dtype(node.text("dtype"));
    if (!dtype) fail("{} is not an element type", quote(node.text("dtype")));
    return *dtype;
}

DType integer_dtype(const Node& node) {
    const DType dtype = dtype_attribute(node);
    if (is_float(dtype) || dtype == DType::Bool) fail("its dtype must be one of integers, not {}", name_of(dtype));
    return dtype;
}

Shape shape_attribute(Inference& inference, const std::string& name) {
    const Ranges& ranges = inference.graph.ranges();
    for (const Index& extent : inference.node.extents(name)) {
        if (extent.constant() >= 0) continue;
        for (const std::string& dimension : extent.variables())
            if (!ranges.declares(dimension)) fail("dimension {} is not declared", dimension);
        require_at_most(inference, 0, extent, fmt::format("its {} has {}, which is negative", name, extent));
    }
    return inference.node.extents(name);
}

DType common_dtype(const Inference& inference) {
    const DType dtype = inference.operands.front().dtype;
    for (const TensorType& operand : inference.operands)
        if (operand.dtype != dtype)
            fail("its operands are {} and {}; cast one", name_of(dtype), name_of(operand.dtype));
    return dtype;
}

DType common_float_dtype(const Inference& inference) {
    const DType dtype = common_dtype(inference);
    if (!is_float(dtype)) fail("it needs floats, not {}", name_of(dtype));
    return dtype;
}

DType accumulator_dtype(const Inference& inference) {
    const auto any = [&](const auto& has) { return std::ranges::any_of(inference.operands, has, &TensorType::dtype); };
    if (has_wide_result(inference.node)) return wide_result_dtype(inference, 2);
    if (any(is_float)) return common_dtype(inference);
    if (any([](DType each) { return each == DType::Bool; })) fail("it needs numbers, not bool");
    const DType first = inference.operands.front().dtype;
    if (bits_of(first) >= 32 && !any([&](DType each) { return each != first; })) return first;
    return any([](DType each) { return bits_of(each) == 64; }) ? DType::Int64 : DType::Int32;
}

const Shape& ranked_at_least(const Inference& inference, size_t operand, size_t rank) {
    const Shape& shape = inference.operands.at(operand).shape;
    const std::string& name = inference.graph.definition(inference.node.opcode).operands.at(operand).name;
    if (shape.size() < rank) fail("its {} has the shape {}, but needs {} axes", name, text_of(shape), rank);
    return shape;
}

const Shape& ranked(const Inference& inference, size_t operand, size_t rank) {
    const Shape& shape = ranked_at_least(inference, operand, rank);
    const std::string& name = inference.graph.definition(inference.node.opcode).operands.at(operand).name;
    if (shape.size() > rank) fail("its {} has the shape {}, but takes only {} axes", name, text_of(shape), rank);
    return shape;
}

Shape broadcast(Inference& inference, const Shape& a, const Shape& b) {
    Shape result = a.size() >= b.size() ? a : b;
    for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
        const Index &x = a[a.size() - back], &y = b[b.size() - back];
        if (x != 1 && y != 1)
            inference.require_equal(x, y, fmt::format("extents of {} and {}", text_of(a), text_of(b)));
        result[result.size() - back] = x == 1 ? y : x;
    }
    return result;
}

Shape with(Shape shape, size_t axis, Index value) {
    shape.at(axis) = std::move(value);
    return shape;
}

Shape replace_tail(Shape shape, size_t count, const Shape& tail) {
    shape.resize(shape.size() - count);
    shape.insert(shape.end(), tail.begin(), tail.end());
    return shape;
}

}  // namespace Mln
