// Operators that choose elements by indices that are data.
#include "ops/shapes.hpp"

namespace Mln {
namespace {

const Shape& integer_operand(const Inference& inference, size_t operand) {
    const TensorType& type = inference.operands[operand];
    require_integers(type, inference.graph.definition(inference.node.opcode).operands[operand].name);
    return type.shape;
}

/// Makes subscripts of the values of indices. The kernel fails for one that is out of range.
struct Lookup {
    bool counts_from_end;

    explicit Lookup(const Node& node) : counts_from_end(node.integer("negative") != 0) {}

    Index operator()(KernelBuilder& kernel, Expr value, const Index& extent) const {
        if (counts_from_end && is_signed(value.dtype)) {
            const Expr given = kernel.let("given", cast(DType::Int64, std::move(value)));
            value = select(less(given, constant(DType::Int64, 0.0)), given + index_value(extent), given);
        }
        return kernel.checked_index("row", std::move(value), extent);
    }
};

/// How many leading axes the table and the indices share, which can be no more than `most`.
size_t batch_axes(Inference& inference, size_t most) {
    const int64_t count = inference.node.integer("batch_dims");
    if (count < 0 || count > static_cast<int64_t>(most)) fail("its batch_dims is {}, not from 0 to {}", count, most);
    for (int64_t axis = 0; axis < count; ++axis)
        inference.require_equal(inference.operands[0].shape[axis], inference.operands[1].shape[axis],
                                "the batch extents of the table and the indices");
    return count;
}

Types infer_gather(Inference& inference) {
    const TensorType& table = inference.operands[0];
    const Shape& indices = integer_operand(inference, 1);
    const size_t axis = axis_of(inference.node.integer("axis"), table.shape.size());
    const size_t batch = batch_axes(inference, std::min(axis, indices.size()));
    return {{table.dtype, splice(table.shape, axis, axis + 1, splice(indices, 0, batch))}};
}

std::vector<LazyTensor> lower_gather(Lowering& lowering) {
    const LazyTensor &table = lowering.operands[0], &indices = lowering.operands[1];
    const size_t batch = lowering.node.integer("batch_dims");
    const size_t first = axis_of(lowering.node.integer("axis"), table.shape.size());
    const size_t last = first + indices.shape.size() - batch;
    return lowering.result([=, lookup = Lookup(lowering.node)](KernelBuilder& kernel, const Shape& at) {
        const Expr wanted = indices.element(kernel, splice(section(at, 0, last), batch, first));
        return table.element(kernel, splice(at, first, last, {lookup(kernel, wanted, table.shape[first])}));
    });
}

/// The last axis of the indices holds subscripts for the table's axes after the batch.
Types infer_gather_nd(Inference& inference) {
    const TensorType& table = inference.operands[0];
    integer_operand(inference, 1);
    const Shape& indices = ranked_at_least(inference, 1, 1);
    const size_t batch = batch_axes(inference, std::min(table.shape.size(), indices.size() - 1));
    const std::optional<int64_t> depth = indices.back().constant();
    if (!depth || batch + *depth > table.shape.size())
        fail("the last extent of its indices is {}, but must be a constant of at most {}", indices.back(),
             table.shape.size() - batch);
    return {{table.dtype, splice(table.shape, 0, batch + *depth, replace_tail(indices, 1))}};
}

std::vector<LazyTensor> lower_gather_nd(Lowering& lowering) {
    const LazyTensor &table = lowering.operands[0], &indices = lowering.operands[1];
    const size_t batch = lowering.node.integer("batch_dims"), outer = indices.shape.size() - 1;
    return lowering.result([=, lookup = Lookup(lowering.node)](KernelBuilder& kernel, const Shape& at) {
        Shape found(*indices.shape.back().constant());
        for (int64_t i = 0; i < std::ssize(found); ++i)
            found[i] =
                lookup(kernel, indices.element(kernel, splice(at, outer, at.size(), {i})), table.shape[batch + i]);
        return table.element(kernel, splice(at, batch, outer, found));
    });
}

Types infer_gather_elements(Inference& inference) {
    const TensorType& table = inference.operands[0];
    integer_operand(inference, 1);
    const Shape& indices = ranked(inference, 1, table.shape.size());
    const size_t chosen = axis_of(inference.node.integer("axis"), indices.size());
    for (size_t axis = 0; axis < indices.size(); ++axis)
        if (axis != chosen)
            require_at_most(inference, indices[axis], table.shape[axis],
                            fmt::format("the indices {} reach past axis {} of the table {}", text_of(indices), axis,
                                        text_of(table.shape)));
    return {{table.dtype, indices}};
}

std::vector<LazyTensor> lower_gather_elements(Lowering& lowering) {
    const LazyTensor &table = lowering.operands[0], &indices = lowering.operands[1];
    const size_t axis = axis_of(lowering.node.integer("axis"), table.shape.size());
    return lowering.result([=, lookup = Lookup(lowering.node)](KernelBuilder& kernel, const Shape& at) {
        return table.element(kernel, with(at, axis, lookup(kernel, indices.element(kernel, at), table.shape[axis])));
    });
}

/// An index outside the depth leaves its whole row off.
Types infer_one_hot(Inference& inference) {
    const Shape& indices = integer_operand(inference, 0);
    const DType dtype = inference.operands[1].dtype;
    require_scalar(inference, 1, dtype);
    require_scalar(inference, 2, dtype);
    const Index depth = extent_attribute(inference, "depth");
    const size_t axis = axis_of(inference.node.integer("axis"), indices.size() + 1);
    return {{dtype, splice(indices, axis, axis, {depth})}};
}

std::vector<LazyTensor> lower_one_hot(Lowering& lowering) {
    const size_t axis = axis_of(lowering.node.integer("axis"), lowering.type().shape.size());
    return lowering.result([axis, operands = lowering.operands](KernelBuilder& kernel, const Shape& at) {
        const Expr hot = cast(DType::Int64, operands[0].element(kernel, splice(at, axis, axis + 1)));
        const Expr on = only_element(kernel, operands[1]), off = only_element(kernel, operands[2]);
        return select(equal(hot, index_value(at[axis])), on, off);
    });
}

/// Reverses the start of each sequence, as far as its length says.
Types infer_reverse_sequence(Inference& inference) {
    const Shape& shape = inference.operands[0].shape;
    const size_t batch = axis_of(inference.node.integer("batch_axis"), shape.size());
    if (axis_of(inference.node.integer("sequence_axis"), shape.size()) == batch)
        fail("its sequence_axis and batch_axis are the same");
    integer_operand(inference, 1);
    inference.require_equal(ranked(inference, 1, 1)[0], shape[batch], "the number of lengths and the batch");
    return {{inference.operands[0].dtype, shape}};
}

std::vector<LazyTensor> lower_reverse_sequence(Lowering& lowering) {
    const LazyTensor &input = lowering.operands[0], &lengths = lowering.operands[1];
    const size_t batch = axis_of(lowering.node.integer("batch_axis"), input.shape.size());
    const size_t axis = axis_of(lowering.node.integer("sequence_axis"), input.shape.size());
    return lowering.result([=](KernelBuilder& kernel, const Shape& at) {
        const Index length =
            kernel.checked_index("length", lengths.element(kernel, {at[batch]}), input.shape[axis] + 1);
        const Index mirrored = length - 1 - at[axis];
        return kernel.choose(
            {mirrored}, [&] { return input.element(kernel, with(at, axis, mirrored)); },
            [&] { return input.element(kernel, at); });
    });
}

Types infer_update_slice(Inference& inference) {
    const TensorType &input = inference.operands[0], &update = inference.operands[1];
    if (update.dtype != input.dtype)
        fail("its operands are {} and {}; cast one", name_of(input.dtype), name_of(update.dtype));
    ranked(inference, 1, input.shape.size());
    if (integer_operand(inference, 2) != Shape{std::ssize(input.shape)})
        fail("its begins need one entry for each axis of {}", text_of(input.shape));
    for (size_t axis = 0; axis < input.shape.size(); ++axis)
        require_at_most(inference, update.shape[axis], input.shape[axis],
                        fmt::format("the update {} does not fit in {}", text_of(update.shape), text_of(input.shape)));
    return {{input.dtype, input.shape}};
}

/// Each begin is clamped so that the update lies inside the input.
std::vector<LazyTensor> lower_update_slice(Lowering& lowering) {
    const LazyTensor &input = lowering.operands[0], &update = lowering.operands[1], &begins = lowering.operands[2];
    return lowering.result([=](KernelBuilder& kernel, const Shape& at) {
        Shape within = at, conditions;
        for (int64_t axis = 0; axis < std::ssize(at); ++axis) {
            const Index room = input.shape[axis] - update.shape[axis];
            if (room == 0) continue;
            const Expr wanted = cast(DType::Int64, begins.element(kernel, {axis}));
            const Expr begin = minimum(maximum(wanted, constant(DType::Int64, 0.0)), index_value(room));
            within[axis] = at[axis] - kernel.checked_index("begin", begin, room + 1);
            conditions.insert(conditions.end(), {within[axis], update.shape[axis] - 1 - within[axis]});
        }
        return kernel.choose(
            conditions, [&] { return update.element(kernel, within); }, [&] { return input.element(kernel, at); });
    });
}

}  // namespace

Family indexing_operators() {
    constexpr Category moves = Category::Movement;
    const std::vector<OperandSpec> lookup{{"table"}, {"indices"}};
    const AttributeSpec axis{"axis", int64_t{0}}, batch{"batch_dims", int64_t{0}}, negative{"negative", int64_t{0}};
    return {
        {Opcode::Gather, moves, lookup, {axis, batch, negative}, infer_gather, lower_gather},
        {Opcode::GatherND, moves, lookup, {batch, negative}, infer_gather_nd, lower_gather_nd},
        {Opcode::GatherElements, moves, lookup, {axis, negative}, infer_gather_elements, lower_gather_elements},
        {Opcode::OneHot,
         moves,
         {{"indices"}, {"on_value"}, {"off_value"}},
         {required_list("depth"), {"axis", int64_t{-1}}},
         infer_one_hot,
         lower_one_hot},
        {Opcode::ReverseSequence,
         moves,
         {{"input"}, {"lengths"}},
         {{"sequence_axis", int64_t{0}, required}, {"batch_axis", int64_t{0}}},
         infer_reverse_sequence,
         lower_reverse_sequence},
        {Opcode::DynamicUpdateSlice,
         moves,
         {{"input"}, {"update"}, {"begins"}},
         {},
         infer_update_slice,
         lower_update_slice},
    };
}

}  // namespace Mln
