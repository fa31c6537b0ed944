// Where extents and data meet: extents as values, values as extents, and checks of extents.
#include <algorithm>

#include "ops/families.hpp"

namespace Mln {
namespace {

Types infer_extents(Inference& inference) {
    return {{DType::Int64, {std::ssize(inference.node.extents("values"))}}};
}

Types infer_shape(Inference& inference) {
    return {{integer_dtype(inference.node), {std::ssize(inference.operands[0].shape)}}};
}

std::vector<LazyTensor> listed(const Lowering& lowering, const Shape& values) {
    return lowering.result([values, dtype = lowering.type().dtype](KernelBuilder&, const Shape& at) {
        Expr element = index_value(values.empty() ? 0 : values.back());
        for (auto position = std::ssize(values) - 1; position-- > 0;)
            element = guard({position - at[0]}, index_value(values[position]), element);
        return cast(dtype, element);
    });
}

std::vector<LazyTensor> lower_rank(Lowering& lowering) {
    return lowering.result([rank = std::ssize(lowering.operands[0].shape)](KernelBuilder&, const Shape&) {
        return constant(DType::Int32, rank);
    });
}

Types infer_read_extent(Inference& inference) {
    const std::string& name = inference.node.text("dimension");
    const auto is_it = [&](const Dimension& each) { return each.name == name && each.found; };
    const std::vector<Dimension>& dimensions = inference.graph.dimensions();  // It is usually the newest.
    if (std::none_of(dimensions.rbegin(), dimensions.rend(), is_it)) fail("no dimension {} is declared as found", name);
    if (inference.operands[0].dtype != DType::Int64 || product(inference.operands[0].shape) != 1)
        fail("its value must be one i64");
    return {};
}

/// Even a check that cannot hold is left to run time, as it may be in an arm that is never taken.
Types infer_check(Inference& inference) {
    for (const Index& zero : inference.node.extents("zeros"))
        inference.assumptions.push_back({zero, inference.node.text("otherwise")});
    return {};
}

}  // namespace

Family extent_operators() {
    return {
        {Opcode::Extents,
         Category::Source,
         {},
         {{"values", Shape{}, required}},
         infer_extents,
         [](Lowering& lowering) { return listed(lowering, lowering.node.extents("values")); }},
        {Opcode::Shape,
         Category::Source,
         {{"input"}},
         {{"dtype", "i32"}},
         infer_shape,
         [](Lowering& lowering) { return listed(lowering, lowering.operands[0].shape); }},
        {Opcode::Rank, Category::Source, {{"input"}}, {}, [](Inference&) { return Types{{DType::Int32}}; }, lower_rank},
        // With fills_state, the dimension is how much of a state is in use, and a value beyond it means a full state.
        {Opcode::ReadExtent,
         Category::Boundary,
         {{"value"}},
         {{"dimension", "", required}, {"fills_state", int64_t{0}}},
         infer_read_extent},
        {Opcode::Check, Category::Boundary, {}, {{"zeros", Shape{}, required}, {"otherwise", ""}}, infer_check},
    };
}

}  // namespace Mln
