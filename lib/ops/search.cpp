// Operators that pick elements by their values: the largest, the distinct ones, those that are not zero.
#include <bit>

#include "ops/statements.hpp"

namespace Mln {
namespace {

/// Whether `a` comes before `b` in ascending order, in which NaN is last.
Expr sorts_before(const Expr& a, const Expr& b) {
    if (a.dtype == DType::Bool) return both(negation(a), b);
    return is_float(a.dtype) ? either(less(a, b), both(equal(a, a), negation(equal(b, b)))) : less(a, b);
}

/// Whether each of two things comes before the other. If neither does, they are tied.
struct Comparison {
    Expr first_leads, second_leads;
};
using Compare = std::function<Comparison(const Index&, const Index&)>;

/// Finds the first few of some positions in an order, ties going to the lower position, in O(count log wanted) steps.
/// The best so far form a heap with the worst of them at its root, so most positions cost one comparison.
class Selection {
public:
    Selection(KernelBuilder& kernel, Index count, const Index& wanted, Compare compare)
        : kernel_(kernel),
          count_(std::move(count)),
          wanted_(wanted),
          compare_(std::move(compare)),
          heap_(kernel, "order", DType::Int64, {wanted}) {
        heap_.assign([](const Shape& at) { return index_value(at[0]); });
        in_order(kernel, "parent", wanted / 2, [&](const Index& done) {
            const Index parent = wanted / 2 - 1 - done;
            sink(index_value(parent), parent, wanted);
        });
        if (count_ != wanted) admit_rest();
        in_order(kernel, "sorted", wanted - 1, [&](const Index& done) {
            const Index last = wanted - 1 - done;
            const Expr displaced = snapshot(kernel, "displaced", heap_.get({last}));
            heap_.set({last}, heap_.get({0}));
            sink(displaced, 0, last);
        });
    }

    /// The position that has that rank.
    Index operator[](const Index& rank) const { return position(heap_.get({rank})); }

private:
    Index position(const Expr& value) const { return kernel_.checked_index("position", value, count_); }
    Index slot(const Expr& value) const { return kernel_.checked_index("slot", value, wanted_); }

    Expr precedes(const Expr& a, const Expr& b) const {
        const Index first = position(a), second = position(b);
        const Comparison found = compare_(first, second);
        return kernel_.let("precedes", either(found.first_leads, both(negation(found.second_leads), less(a, b))));
    }

    void admit_rest() const {
        // An empty heap has no root to compare with.
        in_order(kernel_, "offered", (count_ - wanted_) * min(wanted_, 1), [&](const Index& done) {
            const Expr offered = index_value(wanted_ + done);
            when(kernel_, precedes(offered, heap_.get({0})), [&] { sink(offered, 0, wanted_); });
        });
    }

    /// Puts `item` in the place of slot `top`, or as far below it among the first `size` slots as it belongs.
    void sink(const Expr& item, const Index& top, const Index& size) const {
        const Variable hole(kernel_, "hole", index_value(top)), end(kernel_, "end", index_value(size));
        const Expr one = index_value(1), left = hole.get() + hole.get() + one;
        const auto levels = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(kernel_.most(wanted_))));
        in_order(kernel_, "level", levels - 1, [&](const Index&) {
            when(kernel_, less(left, end.get()), [&] {
                const Expr right = minimum(left + one, end.get() - one);
                const Shape children{slot(left), slot(right)};
                const Index worse =
                    slot(select(precedes(heap_.get({children[0]}), heap_.get({children[1]})), right, left));
                const Expr sinks = precedes(item, heap_.get({worse}));
                heap_.set({hole.below(wanted_)}, heap_.get({worse}));
                hole.set(select(sinks, index_value(worse), hole.get()));
                end.set(select(sinks, end.get(), index_value(0)));
            });
        });
        heap_.set({hole.below(wanted_)}, item);
    }

    KernelBuilder& kernel_;
    Index count_, wanted_;
    Compare compare_;
    Array heap_;
};

LazyTensor converted(const Array& array, DType dtype) {
    return {dtype, array.shape(), [=](KernelBuilder&, const Shape& at) { return cast(dtype, array.get(at)); }};
}

Types infer_top_k(Inference& inference) {
    const TensorType& input = inference.operands[0];
    const size_t axis = axis_of(inference.node.integer("axis"), input.shape.size());
    const Index k = extent_attribute(inference, "k"), &length = input.shape[axis];
    require_at_most(inference, k, length, fmt::format("it wants {} of only {} elements", k, length));
    const Shape shape = with(input.shape, axis, k);
    return {{input.dtype, shape}, {integer_dtype(inference.node), shape}};
}

std::vector<LazyTensor> lower_top_k(Lowering& lowering) {
    KernelBuilder& kernel = lowering.kernel;
    const LazyTensor input = kernel.view("keys", lowering.operands[0]);
    const size_t axis = axis_of(lowering.node.integer("axis"), input.shape.size());
    const Shape& shape = lowering.type().shape;
    const Array positions(kernel, "positions", DType::Int64, shape);
    each_apart(kernel, with(shape, axis, 1), [&](const Shape& row) {
        const Selection best(kernel, input.shape[axis], shape[axis], [&](const Index& first, const Index& second) {
            Expr a = input.element(kernel, with(row, axis, first)), b = input.element(kernel, with(row, axis, second));
            if (lowering.node.integer("largest") != 0) std::swap(a, b);
            return Comparison{sorts_before(a, b), sorts_before(b, a)};
        });
        each_apart(kernel, {shape[axis]},
                   [&](const Shape& rank) { positions.set(with(row, axis, rank[0]), index_value(best[rank[0]])); });
    });
    const auto value = [=](KernelBuilder& builder, const Shape& at) {
        return input.element(builder,
                             with(at, axis, builder.checked_index("position", positions.get(at), input.shape[axis])));
    };
    return {{input.dtype, shape, value}, converted(positions, lowering.node.results[1].dtype)};
}

Types infer_unique(Inference& inference) {
    const Shape& shape = ranked_at_least(inference, 0, 1);
    const TensorType padded{integer_dtype(inference.node), {shape[0]}, ShapeStatus::Bounded};
    return {{inference.operands[0].dtype, shape, ShapeStatus::Bounded},
            {padded.dtype, padded.shape},
            {DType::Int64},
            padded,
            padded};
}

/// The first elements that differ decide.
Comparison compare_rows(KernelBuilder& kernel, const LazyTensor& rows, const Index& first, const Index& second) {
    const Expr no = constant(DType::Bool, 0.0);
    const Variable first_leads(kernel, "first_leads", no), second_leads(kernel, "second_leads", no);
    each_in_order(kernel, from(rows.shape, 1), [&](const Shape& at) {
        const Expr a = rows.element(kernel, joined({first}, at)), b = rows.element(kernel, joined({second}, at));
        first_leads.set(either(first_leads.get(), both(negation(second_leads.get()), sorts_before(a, b))));
        second_leads.set(either(second_leads.get(), both(negation(first_leads.get()), sorts_before(b, a))));
    });
    return {first_leads.get(), second_leads.get()};
}

/// Sorting brings equal rows together, each group behind its leader: the row that comes first in the input.
std::vector<LazyTensor> lower_unique(Lowering& lowering) {
    KernelBuilder& kernel = lowering.kernel;
    const LazyTensor rows = kernel.view("rows", lowering.operands[0]);
    const Index& count = rows.shape[0];
    const Compare compare = [&](const Index& a, const Index& b) { return compare_rows(kernel, rows, a, b); };
    const Selection order(kernel, count, count, compare);
    const LazyTensor zeros = uniform(index_value(0), {count});

    const Array leaders(kernel, "leaders", DType::Int64, {count});
    const Variable leader(kernel, "leader", index_value(0));
    in_order(kernel, "rank", count, [&](const Index& rank) {
        const Index row = order[rank];
        const Expr differs = compare(order[max(rank - 1, 0)], row).first_leads;
        leader.set(select(either(differs, equal(index_value(rank), index_value(0))), index_value(row), leader.get()));
        leaders.set({row}, leader.get());
    });

    // A leader comes before the rest of its group in either order, so its number is there when they need it.
    const Array groups(kernel, "groups", zeros), firsts(kernel, "firsts", zeros), sizes(kernel, "sizes", zeros);
    const Variable found(kernel, "found", index_value(0));
    in_order(kernel, "turn", count, [&](const Index& turn) {
        const Index row = lowering.node.integer("sorted") != 0 ? order[turn] : turn;
        const Index own_leader = kernel.checked_index("own_leader", leaders.get({row}), count);
        when(kernel, equal(index_value(own_leader), index_value(row)), [&] {
            groups.set({row}, found.get());
            firsts.set({found.below(count)}, index_value(row));
            found.increment();
        });
        const Index group = kernel.checked_index("group", groups.get({own_leader}), count);
        groups.set({row}, index_value(group));
        sizes.set({group}, sizes.get({group}) + index_value(1));
    });

    const auto value = [=](KernelBuilder& builder, const Shape& at) {
        return rows.element(builder, with(at, 0, builder.checked_index("first", firsts.get({at[0]}), rows.shape[0])));
    };
    const DType dtype = lowering.node.results[1].dtype;
    return {{rows.dtype, rows.shape, value},
            converted(groups, dtype),
            uniform(found.get(), {}),
            converted(firsts, dtype),
            converted(sizes, dtype)};
}

Types infer_where(Inference& inference) {
    const Shape& shape = inference.operands[0].shape;
    return {{DType::Int64, {product(shape), std::ssize(shape)}, ShapeStatus::Bounded}, {DType::Int64}};
}

std::vector<LazyTensor> lower_where(Lowering& lowering) {
    KernelBuilder& kernel = lowering.kernel;
    const LazyTensor& input = lowering.operands[0];
    const Array coordinates(kernel, "coordinates", uniform(index_value(0), lowering.type().shape));
    const Variable found(kernel, "found", index_value(0));
    each_in_order(kernel, input.shape, [&](const Shape& at) {
        when(kernel, cast(DType::Bool, input.element(kernel, at)), [&] {
            const Index row = found.below(coordinates.shape()[0]);
            for (int64_t axis = 0; axis < std::ssize(at); ++axis) coordinates.set({row, axis}, index_value(at[axis]));
            found.increment();
        });
    });
    return {coordinates.view(), uniform(found.get(), {})};
}

}  // namespace

Family search_operators() {
    return {
        // The values in order, and their positions. `k` is a list of one extent. NaN is the largest value.
        {Opcode::TopKV2,
         Category::Sequential,
         {{"input"}},
         {required_list("k"), {"axis", int64_t{-1}}, {"largest", int64_t{1}}, {"dtype", "i32"}},
         infer_top_k,
         lower_top_k},
        // Of the rows along the first axis, ascending if `sorted` and else as they first appear. NaNs are all equal.
        // The results are the distinct rows, each row's place among them, their count, and for each the position of
        // its first appearance and the number of its appearances.
        {Opcode::Unique,
         Category::Sequential,
         {{"input"}},
         {{"sorted", int64_t{0}}, {"dtype", "i32"}},
         infer_unique,
         lower_unique},
        // The coordinates of the elements that are not zero, in row-major order, and their count.
        {Opcode::Where, Category::Sequential, {{"condition"}}, {}, infer_where, lower_where},
    };
}

}  // namespace Mln
