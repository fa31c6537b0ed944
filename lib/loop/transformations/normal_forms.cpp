#include "loop/transformations/normal_forms.hpp"

#include <algorithm>
#include <array>

#include "loop/dependence.hpp"
#include "loop/strides.hpp"
#include "loop/transformations/counting.hpp"

namespace Mln {
namespace {

/// Whether only the last iteration's run of a statement of the loop's body has any effect.
bool is_overwritten(const Statement& statement, const Site& site) {
    const Loop& loop = *site.loop();
    const auto* store = statement.as<Store>();
    if (!store || !site.scope.buffers.contains(store->target.buffer)) return false;
    const auto moves = [&](const Index& subscript) { return subscript.uses(loop.variable); };
    if (std::ranges::any_of(store->target.indices, moves) ||
        occurrences(site.alone(), site.scope, store->target.buffer).size() > 1)
        return false;
    std::set<std::string> changing = buffers_written(loop.body);
    changing.erase(store->target.buffer);
    for (const Statement& each : loop.body)
        if (const std::string* declared = declared_name(each)) changing.insert(*declared);
    return std::ranges::none_of(names_in({&statement, 1}),
                                [&](const std::string& name) { return changing.contains(name); });
}

}  // namespace

// for i in 3..n { S(i) }   =>   for i in 0..n - 3 { S(i + 3) }

Refusal LoopShift::check(const Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    if (Refusal refusal = require_serial_loop(site.statement())) return refusal;
    if (offset == 0) return refuse("an offset of 0 changes nothing");
    if (Refusal refusal = require_in_scope(offset, site.scope)) return refusal;
    return require_fixed_accumulators(*site.loop(), offset, site.scope);
}

void LoopShift::apply(Kernel& kernel) const {
    Loop& header = position_of(kernel, loop).loop();
    substitute(header.body, {{header.variable, Index::variable(header.variable) + offset}});
    header.begin = header.begin - offset;
    header.end = header.end - offset;
    tidy(kernel);
}

// for i in n - 1..-1 by -1 { S(i) }   =>   for i in 0..n { S(n - 1 - i) }

Refusal LoopRotate::check(const Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    if (Refusal refusal = require_loop(site.statement())) return refusal;
    const Loop& header = *site.loop();
    if (header.stride > 0) return refuse("loop {} already counts up", header.variable);
    return require_fixed_accumulators(header, header.begin + header.end, site.scope);
}

void LoopRotate::apply(Kernel& kernel) const {
    Loop& header = position_of(kernel, loop).loop();
    const auto [lowest, highest] = interval_of(header);
    substitute(header.body, {{header.variable, lowest + highest - Index::variable(header.variable)}});
    header.begin = lowest;
    header.end = highest + 1;
    header.stride = -header.stride;
    tidy(kernel);
}

// for i in 1..n by 3 { S(i) }   =>   for i in 0..ceil((n - 1) / 3) { S(3 * i + 1) }

Refusal LoopUnitStride::check(const Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    if (Refusal refusal = require_loop(site.statement())) return refusal;
    const Loop& header = *site.loop();
    if (header.stride == 1) return refuse("loop {} already has the stride 1", header.variable);
    return require_fixed_accumulators(header, header.begin, site.scope);
}

void LoopUnitStride::apply(Kernel& kernel) const {
    Loop& header = position_of(kernel, loop).loop();
    substitute(header.body, {{header.variable, header.begin + Index::variable(header.variable) * header.stride}});
    header.end = trip_count(header);
    header.begin = 0;
    header.stride = 1;
    tidy(kernel);
}

// for i in 0..n { if 2 * i >= m { S } }   =>   for i in max(0, ceil(m / 2))..n { S }

Refusal LoopConditionNormalize::check(const Kernel& kernel) const {
    const Statement& statement = *find_statement(kernel, loop);
    if (Refusal refusal = require_serial_loop(statement)) return refusal;
    const Loop& header = *statement.as<Loop>();
    const If* branch = header.body.size() == 1 ? header.body.front().as<If>() : nullptr;
    if (!branch || !branch->else_block.empty())
        return refuse("the body of loop {} is not one if without an else", header.variable);
    if (constant_slope(branch->condition, header.variable) == 0)
        return refuse("the condition does not rise or fall with {} at a constant rate", header.variable);
    return accepted;
}

void LoopConditionNormalize::apply(Kernel& kernel) const {
    Loop& header = position_of(kernel, loop).loop();
    If branch = std::move(*header.body.front().as<If>());
    const Bounds bounds = where_it_holds(branch.condition, header.variable, {header.begin, header.end});
    header.begin = bounds.begin;
    header.end = bounds.end;
    header.body = std::move(branch.then_block);
    tidy(kernel);
}

// for i in a..b { S(i)  last[] = f(i) }   =>   for i in a..b { S(i) }  if b > a { last[] = f(b - 1) }

Refusal LoopIndvarFinalize::check(const Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    if (Refusal refusal = require_serial_loop(site.statement())) return refusal;
    if (std::ranges::none_of(site.loop()->body, [&](const Statement& each) { return is_overwritten(each, site); }))
        return refuse("loop {} has no store whose last value follows from {} alone, and that nothing in it reads",
                      site.loop()->variable, site.loop()->variable);
    return accepted;
}

void LoopIndvarFinalize::apply(Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    Block staying, last;
    for (const Statement& each : site.loop()->body) (is_overwritten(each, site) ? last : staying).push_back(each);
    substitute(last, {{site.loop()->variable, site.loop()->end - 1}});
    if (const Index further = site.loop()->extent() - 1; !site.scope.ranges.proves_at_most(0, further))
        last = {{0, If{further, last}}};
    const Position position = position_of(kernel, loop);
    position.loop().body = std::move(staying);
    position.insert(1, std::move(last));
    tidy(kernel);
}

// for i in 0..n { y[i] = x[i] }   =>   map i in 0..n { y[i] = x[i] }

Refusal LoopParallelization::check(const Kernel& kernel) const {
    const Statement& statement = *find_statement(kernel, loop);
    if (Refusal refusal = require_serial_loop(statement)) return refusal;
    const Loop& header = *statement.as<Loop>();
    if (header.kind != LoopKind::For) return refuse("loop {} is not a for", header.variable);
    if (const auto buffer = find_dependence(kernel, loop, std::array{Direction::Forward}))
        return refuse("loop {} carries a dependence on {}", header.variable, *buffer);
    return accepted;
}

void LoopParallelization::apply(Kernel& kernel) const {
    position_of(kernel, loop).loop().kind = LoopKind::Map;
}

// map i in a..a + 1 { S(i) }   =>   S(a)

Refusal TrivialLoopElimination::check(const Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    if (Refusal refusal = require_serial_loop(site.statement())) return refusal;
    const Loop& header = *site.loop();
    if (!site.scope.ranges.proves_equal(trip_count(header), 1))
        return refuse("loop {} may not run exactly once", header.variable);
    const std::set<std::string> later = names_in(std::span(*site.block).subspan(site.position + 1));
    for (const Statement& statement : header.body)
        if (const std::string* declared = declared_name(statement); declared && later.contains(*declared))
            return refuse("{} is declared again after loop {}", *declared, header.variable);
    return require_fixed_accumulators(header, header.begin, site.scope);
}

void TrivialLoopElimination::apply(Kernel& kernel) const {
    const Position position = position_of(kernel, loop);
    Loop header = std::move(position.loop());
    substitute(header.body, {{header.variable, header.begin}});
    position.block.erase(position.block.begin() + static_cast<ptrdiff_t>(position.index));
    position.insert(0, std::move(header.body));
    tidy(kernel);
}

}  // namespace Mln
