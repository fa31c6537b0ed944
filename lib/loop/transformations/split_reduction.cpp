// map i { A; reduce k { sum += x[i, k] }; B }
//   =>   map p { map i { total = 0; reduce k in piece p { total += x[i, k] }; partial[p, i] = total } }
//        map i { A; total = 0; reduce p { total += partial[p, i] }; sum += total; B }
// The pieces meet in an accumulator of their own, which stays private even if a later launch needs the sum.
#include "loop/transformations/split_reduction.hpp"

#include <algorithm>

#include "loop/transformations/gpu_common.hpp"

namespace Mln {
namespace {

std::vector<const Statement*> maps_around(const Kernel& kernel, const SplitReduction& step) {
    if (step.stage == step.loop) return {};
    return perfect_nest(*find_statement(kernel, step.stage));
}

Refusal require_plain(const Kernel& kernel, const Statement& statement, LoopKind kind) {
    if (Refusal refusal = require_serial_loop(statement)) return refusal;
    const Loop& loop = *statement.as<Loop>();
    if (loop.kind != kind || loop.begin != 0 || require_in_scope(loop.end, Scope(kernel)))
        return refuse("loop {} is not a {} from 0 to a fixed end", loop.variable,
                      kind == LoopKind::Map ? "map" : "reduce");
    return accepted;
}

/// What the stage computes for itself is not there yet when the pieces run.
Refusal require_independence(const Statement& stage, const Site& site, const std::string& sum) {
    std::set<std::string> own = buffers_written({&stage, 1});
    for (const Statement& before : std::span(*site.block).first(site.position))
        if (const std::string* name = declared_name(before)) own.insert(*name);
    for (const std::string& name : names_in(site.alone()))
        if (name != sum && own.contains(name))
            return refuse("loop {} needs {}, which its stage computes", site.loop()->variable, name);
    return accepted;
}

bool starts(const Statement& statement, const std::string& sum) {
    if (const auto* store = statement.as<Store>()) return store->target.buffer == sum;
    return statement.as<Allocate>() && *declared_name(statement) == sum;
}

}  // namespace

Refusal SplitReduction::check(const Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    if (Refusal refusal = require_gpu(kernel)) return refusal;
    if (length < 2 || length > INT32_MAX) return refuse("the length must be from 2 to {}", INT32_MAX);
    if (Refusal refusal = require_plain(kernel, site.statement(), LoopKind::Reduce)) return refusal;
    const std::string& variable = site.loop()->variable;
    const std::vector<const Accumulate*> steps = reductions_of(*site.loop());
    if (steps.size() != 1 || !steps.front()->accumulators.front().indices.empty() ||
        buffers_written(site.alone()).size() != 1)
        return refuse("loop {} does more than reduce into one scalar", variable);
    if (Refusal refusal = require_free_order(kernel, *site.loop(), steps.front()->values.front().dtype)) return refusal;
    if (stage == loop) return accepted;

    if (Refusal refusal = require_loop(*find_statement(kernel, stage))) return refusal;
    const std::vector<const Statement*> maps = maps_around(kernel, *this);
    for (const Statement* map : maps)
        if (Refusal refusal = require_plain(kernel, *map, LoopKind::Map)) return refusal;
    if (site.block != &maps.back()->as<Loop>()->body)
        return refuse("loop {} is not directly inside the stage's maps", variable);
    return require_independence(*maps.front(), site, steps.front()->accumulators.front().buffer);
}

ElementId SplitReduction::apply(Kernel& kernel) const {
    NameSupply names(kernel);
    const Position position = position_of(kernel, loop);
    Loop& terms = position.loop();
    const Accumulate step = *reductions_of(terms).front();
    const std::string& sum = step.accumulators.front().buffer;
    const DType dtype = step.values.front().dtype;

    std::vector<Axis> axes{{names.fresh("piece"), ceil_div(terms.end, length)}};
    for (const Statement* map : maps_around(kernel, *this))
        axes.push_back({map->as<Loop>()->variable, map->as<Loop>()->end});
    KernelBuffer partial{names.fresh("partial"), dtype};
    Access element{partial.name};
    for (const Axis& axis : axes) {
        partial.shape.push_back(Scope(kernel).ranges.simplify(max(axis.extent, 0)));
        element.indices.push_back(Index::variable(axis.variable));
    }
    const Access total{names.fresh("total")};
    const Block start{{0, Allocate{{total.buffer, dtype, {}, Role::Temporary, MemorySpace::Private}}},
                      {0, Store{total, step.combiner.identities.front()}}};

    const Index first = element.indices.front() * length;
    Loop piece{LoopKind::Reduce, terms.variable, 0, min(length, terms.end - first), copy_of(std::move(terms.body))};
    substitute(piece.body, {{piece.variable, first + Index::variable(piece.variable)}});
    rewrite_accesses(piece.body, sum, [&](Access& access) { access = total; });
    Block body = start;
    body.push_back({0, std::move(piece)});
    body.push_back({0, Store{element, load(dtype, total)}});

    const Block combine{{0, Accumulate{{total}, {load(dtype, element)}, step.combiner}}};
    terms = {LoopKind::Reduce, axes.front().variable, 0, axes.front().extent, combine};
    position.insert(1, {{0, Accumulate{step.accumulators, {load(dtype, total)}, step.combiner}}});
    position.insert(0, start);

    Position front = position_of(kernel, stage);
    if (stage == loop) front.index -= start.size();
    while (front.index > 0 && starts(front.block[front.index - 1], sum)) --front.index;
    front.insert(0, nest(LoopKind::Map, axes, std::move(body)));
    front.insert(0, {{0, Allocate{partial}}});
    tidy(kernel);
    return front.block[front.index + 1].id;
}

}  // namespace Mln
