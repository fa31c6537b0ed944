// Operators that put a border around a tensor.
#include <algorithm>

#include "ops/shapes.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

Types infer_pad(Inference& inference) {
    const TensorType& input = inference.operands[0];
    if (inference.operands.size() > 1) require_scalar(inference, 1, input.dtype);
    const Shape before = per_axis(inference, "before"), after = per_axis(inference, "after");
    Shape shape = input.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = before[axis] + shape[axis] + after[axis];
    return {{input.dtype, shape}};
}

std::vector<LazyTensor> lower_pad(Lowering& lowering) {
    const Shape& before = lowering.node.extents("before");
    return lowering.result([before, operands = lowering.operands](KernelBuilder& kernel, Shape at) {
        const LazyTensor& input = operands[0];
        std::ranges::transform(at, before, at.begin(), std::minus{});
        return kernel.inside(
            at, input.shape, [&] { return input.element(kernel, at); },
            operands.size() > 1 ? only_element(kernel, operands[1]) : constant(input.dtype, 0.0));
    });
}

enum class Border { Reflect, Symmetric, Edge, Wrap };

Border border_of(const Node& node) {
    const std::string& mode = node.text("mode");
    if (mode == "reflect") return Border::Reflect;
    if (mode == "symmetric") return Border::Symmetric;
    if (mode == "edge") return Border::Edge;
    if (mode != "wrap") fail("its mode is {}, not reflect, symmetric, edge or wrap", quote(mode));
    return Border::Wrap;
}

Types infer_mirror_pad(Inference& inference) {
    border_of(inference.node);
    const Shape& shape = inference.operands[0].shape;
    Types types = infer_pad(inference);
    for (size_t axis = 0; axis < shape.size(); ++axis)
        require_at_most(inference, min(types[0].shape[axis], 1), shape[axis],
                        fmt::format("axis {} of {} has nothing to make a border of", axis, text_of(shape)));
    return types;
}

/// The position inside an axis that a position outside it repeats. A border may be wider than the axis.
Index folded(Border border, const Index& position, const Index& extent, bool is_narrow) {
    if (border == Border::Edge) return max(min(position, extent - 1), 0);
    if (border == Border::Wrap) return position % max(extent, 1);
    const int64_t repeated = border == Border::Symmetric;
    const Index period = 2 * (extent - 1 + repeated);
    // A narrow border folds only once, which spares a division.
    const Index phase = is_narrow ? max(position, -position - repeated) : position % max(period, 1);
    return min(phase, period - repeated - phase);
}

std::vector<LazyTensor> lower_mirror_pad(Lowering& lowering) {
    const LazyTensor& input = lowering.operands[0];
    const Shape &before = lowering.node.extents("before"), &after = lowering.node.extents("after");
    return lowering.result([=, border = border_of(lowering.node)](KernelBuilder& kernel, const Shape& at) {
        Shape source = at;
        for (size_t axis = 0; axis < at.size(); ++axis) {
            if (before[axis] == 0 && after[axis] == 0) continue;
            const bool is_narrow = kernel.most(max(before[axis], after[axis]) - input.shape[axis]) < 0;
            source[axis] = folded(border, at[axis] - before[axis], input.shape[axis], is_narrow);
        }
        if (at.empty() || source.back() == at.back()) return input.element(kernel, source);
        // Between its borders a row is a plain copy, which whole vectors can load.
        const Index column = at.back() - before.back();
        return kernel.choose(
            {column, input.shape.back() - 1 - column},
            [&] { return input.element(kernel, replace_tail(source, 1, {column})); },
            [&] { return input.element(kernel, source); });
    });
}

}  // namespace

Family padding_operators() {
    constexpr Category moves = Category::Movement;
    const AttributeSpec before = required_list("before"), after = required_list("after");
    return {
        {Opcode::Pad, moves, {{"input"}}, {before, after}, infer_pad, lower_pad},
        {Opcode::PadV2, moves, {{"input"}, {"value"}}, {before, after}, infer_pad, lower_pad},
        {Opcode::MirrorPad,
         moves,
         {{"input"}},
         {before, after, {"mode", "reflect"}},
         infer_mirror_pad,
         lower_mirror_pad},
    };
}

}  // namespace Mln
