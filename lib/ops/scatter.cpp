// Operators that write where their indices say. Updates land in order, so of two at one place the later one wins.
#include "ops/statements.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

/// How an update is combined with what is there. Nothing if it replaces it.
std::optional<Op> reduction_of(const Node& node) {
    static const std::map<std::string, std::optional<Op>> reductions{
        {"none", std::nullopt}, {"add", Op::Add}, {"mul", Op::Mul}, {"min", Op::Min}, {"max", Op::Max}};
    const auto found = reductions.find(node.text("reduction"));
    if (found == reductions.end())
        fail("its reduction is {}, not none, add, mul, min or max", quote(node.text("reduction")));
    return found->second;
}

/// Each of `places` names a slice of the target by the coordinates along its last axis.
struct Scatter {
    LazyTensor places, updates;
    std::optional<Op> reduction;
    bool counts_back = false;  ///< A negative coordinate counts from the end.

    std::vector<LazyTensor> onto(KernelBuilder& kernel, const LazyTensor& initial) const {
        const Array target(kernel, "scattered", initial);
        each_in_order(kernel, replace_tail(places.shape, 1), [&](const Shape& which) {
            const Shape place = place_of(kernel, which, target.shape());
            each_apart(kernel, from(target.shape(), place.size()), [&](const Shape& within) {
                const Shape at = joined(place, within);
                const Expr update = updates.broadcast(kernel, joined(which, within));
                target.set(at, reduction ? compute(*reduction, {target.get(at), update}) : update);
            });
        });
        return {target.view()};
    }

    Shape place_of(KernelBuilder& kernel, const Shape& which, const Shape& shape) const {
        Shape place(places.shape.back().evaluate({}));
        for (int64_t axis = 0; axis < std::ssize(place); ++axis) {
            Expr given = kernel.let("given", cast(DType::Int64, places.element(kernel, joined(which, {axis}))));
            if (counts_back) given = select(less(given, index_value(0)), given + index_value(shape[axis]), given);
            place[axis] = kernel.checked_index("place", given, shape[axis]);
        }
        return place;
    }
};

/// A scalar or a vector of indices, as places of one coordinate each.
LazyTensor as_places(const LazyTensor& indices) {
    return {indices.dtype, joined(indices.shape, {1}),
            [=](KernelBuilder& kernel, const Shape& at) { return indices.element(kernel, replace_tail(at, 1)); }};
}

LazyTensor zeros(const TensorType& type) {
    return uniform(constant(type.dtype, 0.0), type.shape);
}

Types infer_scatter_nd(Inference& inference) {
    const Types& operands = inference.operands;
    const Shape& indices = ranked_at_least(inference, 0, 1);
    require_integers(operands[0], "indices");
    reduction_of(inference.node);
    if (const DType dtype = operands.back().dtype; dtype != operands[1].dtype)
        fail("its updates are {} and its target {}; cast one", name_of(operands[1].dtype), name_of(dtype));
    if (operands.size() > 2 && !inference.node.extents("shape").empty()) fail("it takes a target or a shape, not both");
    const Shape shape = operands.size() > 2 ? operands[2].shape : shape_attribute(inference);
    const std::optional<int64_t> depth = indices.back().constant();
    if (!depth || *depth > std::ssize(shape))
        fail("its indices have {} coordinates, but need a fixed number of at most {}", indices.back(), shape.size());
    require_shape(inference, operands[1].shape, replace_tail(indices, 1, from(shape, *depth)), "updates");
    return {{operands[1].dtype, shape}};
}

std::vector<LazyTensor> lower_scatter_nd(Lowering& lowering) {
    const std::vector<LazyTensor>& operands = lowering.operands;
    const Scatter scatter{operands[0], operands[1], reduction_of(lowering.node),
                          lowering.node.integer("negative") != 0};
    return scatter.onto(lowering.kernel, operands.size() > 2 ? operands[2] : zeros(lowering.type()));
}

Types infer_sparse_to_dense(Inference& inference) {
    const Types& operands = inference.operands;
    const Shape shape = shape_attribute(inference), &indices = operands[0].shape;
    require_integers(operands[0], "indices");
    require_scalar(inference, 2, operands[1].dtype);
    if (indices.size() > 2 || (indices.size() == 2 ? indices[1] : 1) != std::ssize(shape))
        fail("its indices {} do not give positions in {}", text_of(indices), text_of(shape));
    if (!operands[1].shape.empty())
        require_shape(inference, operands[1].shape, {indices.empty() ? 1 : indices[0]}, "values");
    return {{operands[1].dtype, shape}};
}

std::vector<LazyTensor> lower_sparse_to_dense(Lowering& lowering) {
    LazyTensor places = lowering.operands[0];
    while (places.shape.size() < 2) places = as_places(places);
    const Expr background = only_element(lowering.kernel, lowering.operands[2]);
    return Scatter{places, lowering.operands[1]}.onto(lowering.kernel, uniform(background, lowering.type().shape));
}

Types infer_segment_sum(Inference& inference) {
    const Shape& data = ranked_at_least(inference, 0, 1);
    if (inference.operands[0].dtype == DType::Bool) fail("it needs numbers, not bool");
    require_integers(inference.operands[1], "segment ids");
    require_shape(inference, inference.operands[1].shape, {data[0]}, "segment ids");
    return {{inference.operands[0].dtype, with(data, 0, extent_attribute(inference, "segments"))}};
}

std::vector<LazyTensor> lower_segment_sum(Lowering& lowering) {
    const Scatter scatter{as_places(lowering.operands[1]), lowering.operands[0], Op::Add};
    return scatter.onto(lowering.kernel, zeros(lowering.type()));
}

}  // namespace

Family scatter_operators() {
    return {
        // Onto the target, or else onto zeros of `shape`. With `negative`, a negative index counts from the end.
        {Opcode::ScatterND,
         Category::Sequential,
         {{"indices"}, {"updates"}, {"target", optional_operand}},
         {{"shape", Shape{}}, {"reduction", "add"}, {"negative", int64_t{0}}},
         infer_scatter_nd,
         lower_scatter_nd},
        // The indices are [count, rank], or for a vector also [count] or a scalar. One value may stand for all.
        {Opcode::SparseToDense,
         Category::Sequential,
         {{"indices"}, {"values"}, {"default"}},
         {required_list("shape")},
         infer_sparse_to_dense,
         lower_sparse_to_dense},
        // The ids need not be sorted. `segments` is a list of one extent.
        {Opcode::SegmentSum,
         Category::Sequential,
         {{"data"}, {"segment_ids"}},
         {required_list("segments")},
         infer_segment_sum,
         lower_segment_sum},
    };
}

}  // namespace Mln
