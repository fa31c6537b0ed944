// Reductions over any set of axes.
#include "ops/families.hpp"

namespace Mln {
namespace {

std::set<size_t> reduced_axes(const Node& node, size_t rank) {
    std::set<size_t> axes;
    for (const int64_t axis : node.integers("axes")) axes.insert(axis_of(axis, rank));
    return axes;
}

Types infer_reduction(Inference& inference) {
    const TensorType& input = inference.operands[0];
    if (input.dtype == DType::Bool) fail("it needs numbers, not bool");
    const std::set<size_t> axes = reduced_axes(inference.node, input.shape.size());
    Shape shape;
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
        if (!axes.contains(axis))
            shape.push_back(input.shape[axis]);
        else if (inference.node.integer("keep_dims") != 0)
            shape.emplace_back(1);
    }
    return {{input.dtype, shape}};
}

std::vector<LazyTensor> lower_reduction(Lowering& lowering) {
    const LazyTensor& input = lowering.operands[0];
    const Opcode opcode = lowering.node.opcode;
    const bool keep_dims = lowering.node.integer("keep_dims") != 0;
    const std::set<size_t> axes = reduced_axes(lowering.node, input.shape.size());
    std::vector<Axis> loops;
    Index count = 1;
    for (const size_t axis : axes) {
        loops.push_back({"r", input.shape[axis]});
        count = count * input.shape[axis];
    }
    // The sum and the count of narrow integers would wrap, though their mean fits.
    const DType wide =
        opcode == Opcode::Mean && !is_float(input.dtype) && bits_of(input.dtype) < 64 ? DType::Int64 : input.dtype;
    return lowering.result([=](KernelBuilder& kernel, const Shape& at) {
        const Expr total =
            kernel.reduce(opcode == Opcode::ReduceMax ? Op::Max : Op::Add, wide, loops, [&](const Shape& inner) {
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

}  // namespace

Family reduction_operators() {
    Family family;
    for (const Opcode opcode : {Opcode::Sum, Opcode::Mean, Opcode::ReduceMax}) {
        family.push_back({opcode,
                          Category::Reduction,
                          {{"input"}},
                          {{"axes", Shape{}, required}, {"keep_dims", int64_t{0}}},
                          infer_reduction,
                          lower_reduction});
    }
    return family;
}

}  // namespace Mln
