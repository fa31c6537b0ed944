// Transformations that say how a loop runs: unrolled, in vector lanes, or on threads. Code generation does the rest.
#include <algorithm>
#include <bit>

#include "loop/transformations/common.hpp"

namespace Mln {
namespace {

constexpr int64_t most_copies = 64;
constexpr int64_t most_lanes = 64;

/// Why one statement of a loop's body cannot run in vector lanes.
Refusal vector_obstacle(const Kernel& kernel, const Loop& loop, const Statement& statement,
                        const std::set<std::string>& inner_names) {
    if (statement.as<Loop>() || statement.as<Allocate>() || statement.as<Barrier>())
        return refuse("loop {} holds {} #{}", loop.variable, type_of(statement), statement.id);
    if (const auto* index = statement.as<LetIndex>()) {
        const std::set<std::string> names = names_in({&statement, 1});
        const auto varies = [&](const std::string& name) { return name != index->name && inner_names.contains(name); };
        if (std::ranges::any_of(names, varies)) return refuse("the index {} may differ between lanes", index->name);
    }
    const auto* step = statement.as<Accumulate>();
    if (!step || loop.kind != LoopKind::Reduce) return accepted;
    if (Refusal refusal = require_free_order(kernel, loop, step->values[0].dtype)) return refusal;
    for (const Access& accumulator : step->accumulators)
        for (const Index& subscript : accumulator.indices)
            if (std::ranges::any_of(inner_names, [&](const std::string& name) { return subscript.uses(name); }))
                return refuse("the accumulator in {} moves within loop {}", accumulator.buffer, loop.variable);
    return accepted;
}

}  // namespace

Refusal UnrollTransform::check(const Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    if (Refusal refusal = require_serial_loop(site.statement())) return refusal;
    if (!site.scope.ranges.proves_at_most(site.loop()->extent(), most_copies))
        return refuse("loop {} may run more than {} times", site.loop()->variable, most_copies);
    return accepted;
}

void UnrollTransform::apply(Kernel& kernel) const {
    position_of(kernel, loop).loop().binding = Binding::Unroll;
}

Refusal VectorizeTransform::check(const Kernel& kernel) const {
    const Statement& statement = *find_statement(kernel, loop);
    if (Refusal refusal = require_serial_loop(statement)) return refusal;
    const Loop& header = *statement.as<Loop>();
    if (header.kind == LoopKind::For) return refuse("loop {} has to run in order", header.variable);
    if (lanes < 2 || lanes > most_lanes || !std::has_single_bit(static_cast<uint64_t>(lanes)))
        return refuse("lanes must be a power of two from 2 to {}", most_lanes);
    std::set<std::string> inner_names{header.variable};
    Refusal refusal;
    walk(header.body, [&](const Statement& inner) {
        if (!refusal) refusal = vector_obstacle(kernel, header, inner, inner_names);
        if (const std::string* declared = declared_name(inner)) inner_names.insert(*declared);
    });
    return refusal;
}

void VectorizeTransform::apply(Kernel& kernel) const {
    Loop& header = position_of(kernel, loop).loop();
    header.binding = Binding::Vector;
    header.lanes = lanes;
}

Refusal OMPTransform::check(const Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    if (Refusal refusal = require_serial_loop(site.statement())) return refusal;
    const std::string& variable = site.loop()->variable;
    if (site.loop()->kind != LoopKind::Map) return refuse("loop {} is not a map", variable);
    if (has_binding(site.alone(), Binding::Parallel))
        return refuse("a loop around or inside loop {} is already parallel", variable);
    for (const Statement* outer : site.scope.loops) {
        if (outer->as<Loop>()->binding != Binding::Parallel) continue;
        const std::vector<const Loop*> team = parallel_nest(*outer->as<Loop>());
        const auto bounds_it = [&](const Loop* each) { return bounds(*each, *site.loop()); };
        if (&team.back()->body == site.block && site.block->size() == 1 && std::ranges::none_of(team, bounds_it)) break;
        return refuse("a loop around or inside loop {} is already parallel", variable);
    }
    return accepted;
}

void OMPTransform::apply(Kernel& kernel) const {
    position_of(kernel, loop).loop().binding = Binding::Parallel;
}

}  // namespace Mln
