#include "graph/lowering.hpp"

#include <algorithm>
#include <utility>

namespace Mln {

LazyTensor view_of(const KernelBuffer& buffer) {
    const auto element = [name = buffer.name, dtype = buffer.dtype](KernelBuilder&, const Shape& at) {
        return load(dtype, {name, at});
    };
    return {buffer.dtype, buffer.shape, element, true};
}

Expr LazyTensor::broadcast(KernelBuilder& kernel, const Shape& at) const {
    Shape own(at.end() - std::ssize(shape), at.end());
    for (size_t axis = 0; axis < shape.size(); ++axis)
        if (shape[axis] == 1) own[axis] = 0;
    return element(kernel, own);
}

KernelBuilder::KernelBuilder(std::span<const Dimension> dimensions)
    : kernel_{.dimensions = {dimensions.begin(), dimensions.end()}}, names_(kernel_) {}

LazyTensor KernelBuilder::input(const std::string& name, DType dtype, Shape shape, Role role) {
    kernel_.arguments.push_back({names_.fresh(name), dtype, std::move(shape), role});
    return view_of(kernel_.arguments.back());
}

void KernelBuilder::output(const std::string& name, const LazyTensor& tensor) {
    kernel_.arguments.push_back({names_.fresh(name), tensor.dtype, tensor.shape, Role::Output});
    fill(kernel_.arguments.back().name, tensor, "");
}

LazyTensor KernelBuilder::stage(const std::string& name, const LazyTensor& tensor) {
    const KernelBuffer buffer{names_.fresh(name), tensor.dtype, tensor.shape};
    add({0, Allocate{buffer}});
    fill(buffer.name, tensor, name.substr(0, 1));
    LazyTensor view = view_of(buffer);
    view.axes = tensor.axes;
    return view;
}

LazyTensor KernelBuilder::view(const std::string& name, const LazyTensor& tensor) {
    return tensor.is_view ? tensor : stage(name, tensor);
}

void KernelBuilder::fill(const std::string& buffer, const LazyTensor& tensor, const std::string& prefix) {
    std::vector<Axis> axes;
    axes.reserve(tensor.shape.size());
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
        const std::string plain(1, static_cast<char>('i' + axis % 18));
        axes.push_back(
            {prefix + (tensor.axes.size() == tensor.shape.size() ? tensor.axes[axis] : plain), tensor.shape[axis]});
    }
    loops(LoopKind::Map, axes, [&](const Shape& at) { add({0, Store{{buffer, at}, tensor.element(*this, at)}}); });
}

Block KernelBuilder::collect(const std::function<void()>& body) {
    Block outer = std::exchange(kernel_.body, {});
    body();
    return std::exchange(kernel_.body, std::move(outer));
}

void KernelBuilder::loops(LoopKind kind, std::span<const Axis> axes, const std::function<void(const Shape&)>& body) {
    std::vector<Axis> needed;
    Shape at;
    for (const Axis& axis : axes) {
        if (axis.extent != 1) needed.push_back({names_.fresh(axis.variable), axis.extent});
        at.push_back(axis.extent == 1 ? Index(0) : Index::variable(needed.back().variable));
    }
    for (Statement& statement : nest(kind, needed, collect([&] { body(at); }))) add(std::move(statement));
}

Access KernelBuilder::scalar(const std::string& name, Expr initial) {
    Access access{names_.fresh(name), {}};
    add({0, Allocate{{access.buffer, initial.dtype, {}, Role::Temporary, MemorySpace::Private}}});
    add({0, Store{access, std::move(initial)}});
    return access;
}

Expr KernelBuilder::reduce(Op op, DType dtype, std::span<const Axis> axes,
                           const std::function<Expr(const Shape&)>& term) {
    const Combiner combiner = simple_combiner(op, dtype);
    const Access accumulator = scalar(op == Op::Add ? "sum" : "best", combiner.identities.front());
    loops(LoopKind::Reduce, axes, [&](const Shape& at) { add({0, Accumulate{{accumulator}, {term(at)}, combiner}}); });
    return load(dtype, accumulator);
}

Expr KernelBuilder::let(const std::string& name, Expr value) {
    if (value.operands.empty()) return value;
    Expr named = variable(value.dtype, names_.fresh(name));
    add({0, Let{named.variable, std::move(value)}});
    return named;
}

Index KernelBuilder::checked_index(const std::string& name, Expr value, Index limit) {
    const std::string unique = names_.fresh(name);
    add({0, LetIndex{unique, cast(DType::Int64, std::move(value)), std::move(limit)}});
    return Index::variable(unique);
}

Expr KernelBuilder::inside(const Shape& at, const Shape& shape, const std::function<Expr()>& value, Expr otherwise) {
    Shape conditions;
    for (size_t axis = 0; axis < at.size(); ++axis)
        conditions.insert(conditions.end(), {at[axis], shape[axis] - 1 - at[axis]});
    return choose(std::move(conditions), value, [&] { return std::move(otherwise); });
}

Expr KernelBuilder::choose(Shape conditions, const std::function<Expr()>& value,
                           const std::function<Expr()>& otherwise) {
    Expr chosen, other;
    Block needs = collect([&] { chosen = value(); }), other_needs = collect([&] { other = otherwise(); });
    if (needs.empty() && other_needs.empty()) return guard(std::move(conditions), std::move(chosen), std::move(other));

    const DType dtype = other.dtype;
    const Access result = scalar("chosen", other_needs.empty() ? other : constant(dtype, 0.0));
    needs.push_back({0, Store{result, std::move(chosen)}});
    if (!other_needs.empty()) other_needs.push_back({0, Store{result, std::move(other)}});
    Index all = 0;
    for (const Index& condition : conditions) all = min(all, condition);
    add({0, If{all, std::move(needs), std::move(other_needs)}});
    return load(dtype, result);
}

Kernel KernelBuilder::finish() {
    tidy(kernel_);
    std::set<std::string> used = names_in(kernel_.body);
    const auto note = [&](const KernelBuffer& buffer) {
        for (const Index& extent : buffer.shape) used.merge(extent.variables());
    };
    std::ranges::for_each(kernel_.arguments, note);
    for (const Statement& statement : kernel_.body)
        if (const auto* allocate = statement.as<Allocate>()) note(allocate->buffer);
    std::erase_if(kernel_.dimensions, [&](const Dimension& dimension) { return !used.contains(dimension.name); });
    return std::move(kernel_);
}

std::vector<LazyTensor> Lowering::result(ElementFunction element, std::vector<std::string> axes) const {
    return {{type().dtype, type().shape, std::move(element), false, std::move(axes)}};
}

std::vector<LazyTensor> Lowering::rearranged(const std::function<Shape(const Shape&)>& source_of) const {
    const auto element = [source = operands.front(), source_of](KernelBuilder& builder, const Shape& at) {
        return source.element(builder, source_of(at));
    };
    return {{type().dtype, type().shape, element, operands.front().is_view}};
}

}  // namespace Mln
