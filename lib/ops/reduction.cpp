// Reductions over any set of axes, and the positions of extremes along one.
#include <algorithm>

#include "ops/families.hpp"

namespace Mln {
namespace {

constexpr int64_t part_terms = 256;

std::set<size_t> reduced_axes(const Node& node, size_t rank) {
    std::set<size_t> axes;
    for (const int64_t axis : node.integers("axes")) axes.insert(axis_of(axis, rank));
    return axes;
}

Op combining(Opcode opcode) {
    switch (opcode) {
        case Opcode::ArgMax:
        case Opcode::ReduceAny:
        case Opcode::ReduceMax: return Op::Max;
        case Opcode::ArgMin:
        case Opcode::ReduceMin: return Op::Min;
        case Opcode::ReduceProd: return Op::Mul;
        default: return Op::Add;
    }
}

Shape reduced_shape(const Inference& inference, const std::set<size_t>& axes) {
    const TensorType& input = inference.operands[0];
    Shape shape;
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
        if (!axes.contains(axis))
            shape.push_back(input.shape[axis]);
        else if (inference.node.integer("keep_dims") != 0)
            shape.emplace_back(1);
    }
    return shape;
}

Types infer_reduction(Inference& inference) {
    const TensorType& input = inference.operands[0];
    const Op op = combining(inference.node.opcode);
    if (input.dtype == DType::Bool && op != Op::Min && op != Op::Max) fail("it needs numbers, not bool");
    if (input.dtype != DType::Bool && inference.node.opcode == Opcode::ReduceAny)
        fail("it needs bools, not {}", name_of(input.dtype));
    return {{input.dtype, reduced_shape(inference, reduced_axes(inference.node, input.shape.size()))}};
}

Index count_of(const LazyTensor& tensor, const std::set<size_t>& axes) {
    Index count = 1;
    for (const size_t axis : axes) count = count * tensor.shape[axis];
    return count;
}

/// Sums the longest axes in stages of their own, until few enough terms are left.
LazyTensor shortened(KernelBuilder& kernel, LazyTensor terms, const std::set<size_t>& axes) {
    while (kernel.most(count_of(terms, axes)) > longest_sum) {
        const size_t longest = std::ranges::max(axes, {}, [&](size_t axis) { return kernel.most(terms.shape[axis]); });
        terms = kernel.stage("subtotal", along(kernel, Op::Add, terms, longest, terms.element));
    }
    return terms;
}

std::vector<LazyTensor> lower_reduction(Lowering& lowering) {
    LazyTensor input = lowering.operands[0];
    const Opcode opcode = lowering.node.opcode;
    const bool keep_dims = lowering.node.integer("keep_dims") != 0;
    const std::set<size_t> axes = reduced_axes(lowering.node, input.shape.size());
    const Index count = count_of(input, axes);
    if (combining(opcode) == Op::Add && is_float(input.dtype)) input = shortened(lowering.kernel, input, axes);
    std::vector<Axis> loops;
    loops.reserve(axes.size());
    for (const size_t axis : axes) loops.push_back({"r", input.shape[axis]});
    // The sum and the count of narrow integers would wrap, though their mean fits.
    const DType wide =
        opcode == Opcode::Mean && !is_float(input.dtype) && bits_of(input.dtype) < 64 ? DType::Int64 : input.dtype;
    return lowering.result([=](KernelBuilder& kernel, const Shape& at) {
        const Expr total = kernel.reduce(combining(opcode), wide, loops, [&](const Shape& inner) {
            Shape source;
            auto kept = at.begin(), reduced = inner.begin();
            for (size_t axis = 0; axis < input.shape.size(); ++axis) {
                source.push_back(axes.contains(axis) ? *reduced++ : *kept++);
                if (axes.contains(axis) && keep_dims) ++kept;
            }
            return cast(wide, input.element(kernel, source));
        });
        return opcode == Opcode::Mean ? cast(input.dtype, total / cast(wide, index_value(count))) : total;
    });
}

Types infer_extreme_position(Inference& inference) {
    const Shape& shape = inference.operands[0].shape;
    const size_t axis = axis_of(inference.node.integer("axis"), shape.size());
    if (shape[axis] == 0) fail("axis {} is empty, so it has no extreme", axis);
    return {{integer_dtype(inference.node), reduced_shape(inference, {axis})}};
}

/// Finds the extreme and then its first or last position: two plain reductions, which vectorise. As in numpy, NaN is
/// the extreme of any elements that it is among. An axis that is empty when the model runs gives 0.
std::vector<LazyTensor> lower_extreme_position(Lowering& lowering) {
    const Node& node = lowering.node;
    const LazyTensor input = lowering.kernel.view("candidates", lowering.operands[0]);
    const size_t axis = axis_of(node.integer("axis"), input.shape.size());
    const Axis loop{"r", input.shape[axis]};
    const bool last = node.integer("last") != 0;
    return lowering.result([=, &node](KernelBuilder& kernel, Shape at) {
        if (node.integer("keep_dims") == 0) at.insert(at.begin() + static_cast<ptrdiff_t>(axis), 0);
        const auto element = [&](const Shape& inner) { return input.element(kernel, with(at, axis, inner[0])); };
        const Expr extreme = kernel.reduce(combining(node.opcode), input.dtype, {&loop, 1}, element);
        const Expr farthest = index_value(last ? 0 : max(loop.extent - 1, 0));
        const Expr found = kernel.reduce(last ? Op::Max : Op::Min, DType::Int64, {&loop, 1}, [&](const Shape& inner) {
            const Expr value = element(inner), same = equal(value, extreme);
            const Expr matches = is_float(input.dtype) ? either(same, negation(equal(value, value))) : same;
            return select(matches, index_value(inner[0]), farthest);
        });
        return cast(node.results[0].dtype, last ? maximum(found, farthest) : minimum(found, farthest));
    });
}

}  // namespace

LazyTensor along(KernelBuilder& kernel, Op op, const LazyTensor& tensor, size_t axis, const ElementFunction& term) {
    const DType dtype = tensor.dtype;
    const Index length = tensor.shape[axis];
    const bool in_parts = op == Op::Add && kernel.most(length) > longest_sum;
    const auto element = [=, loop = Axis{"r", in_parts ? part_terms : length}](KernelBuilder& builder,
                                                                               const Shape& at) {
        return builder.reduce(op, dtype, {&loop, 1}, [&](const Shape& inner) {
            const Index position = in_parts ? at[axis] * part_terms + inner[0] : inner[0];
            const auto value = [&] { return term(builder, with(at, axis, position)); };
            return in_parts ? builder.inside({position}, {length}, value, constant(dtype, 0.0)) : value();
        });
    };
    LazyTensor result{dtype, with(tensor.shape, axis, in_parts ? ceil_div(length, part_terms) : 1), element, false,
                      tensor.axes};
    if (!in_parts) return result;
    const LazyTensor parts = kernel.stage("part", result);
    return along(kernel, op, parts, axis, parts.element);
}

Family reduction_operators() {
    Family family;
    for (const Opcode opcode :
         {Opcode::Sum, Opcode::Mean, Opcode::ReduceProd, Opcode::ReduceMax, Opcode::ReduceMin, Opcode::ReduceAny}) {
        family.push_back({opcode,
                          Category::Reduction,
                          {{"input"}},
                          {{"axes", Shape{}, required}, {"keep_dims", int64_t{0}}},
                          infer_reduction,
                          lower_reduction});
    }
    for (const Opcode opcode : {Opcode::ArgMax, Opcode::ArgMin}) {
        family.push_back(
            {opcode,
             Category::Reduction,
             {{"input"}},
             {{"axis", int64_t{0}, required}, {"keep_dims", int64_t{0}}, {"dtype", "i64"}, {"last", int64_t{0}}},
             infer_extreme_position,
             lower_extreme_position});
    }
    return family;
}

}  // namespace Mln
