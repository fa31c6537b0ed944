#include "schedule/schedule.hpp"

#include <algorithm>

namespace Mln {
namespace {

/// Where no model says what an alternative costs, each is taken to cost this much more than the one before it.
constexpr double cost_of_rank = 0.02;

int64_t most_iterations(const Loop& loop, const Ranges& ranges) {
    return ranges.upper_bound(loop.extent()).value_or(INT32_MAX);
}

double work_of(const Block& block, Scope scope) {
    double work = 0;
    for (const Statement& statement : block) {
        if (const auto* loop = statement.as<Loop>())
            work += static_cast<double>(most_iterations(*loop, scope.ranges)) *
                    work_of(loop->body, scope.inside(statement));
        else if (const auto* branch = statement.as<If>())
            work += std::max(work_of(branch->then_block, scope), work_of(branch->else_block, scope));
        else
            work += 1;
        scope.pass(statement);
    }
    return work;
}

}  // namespace

Loops chain(std::initializer_list<Loops> lists) {
    Loops all;
    for (const Loops& list : lists) all.insert(all.end(), list.begin(), list.end());
    std::erase(all, no_loop);
    return all;
}

Loops loops_in(const Block& block) {
    Loops loops;
    for (const Statement& statement : block)
        if (statement.as<Loop>()) loops.push_back(statement.id);
    return loops;
}

Loops outermost_loops(const Block& block) {
    Loops loops;
    for (const Statement& statement : block) {
        if (statement.as<Loop>()) loops.push_back(statement.id);
        if (const auto* branch = statement.as<If>())
            loops = chain({loops, outermost_loops(branch->then_block), outermost_loops(branch->else_block)});
    }
    return loops;
}

int64_t Schedule::most(ElementId id) const {
    return id == no_loop ? 1 : most_iterations(loop(id), locate(kernel(), id).scope.ranges);
}

int64_t Schedule::least(ElementId id) const {
    return id == no_loop ? 1 : locate(kernel(), id).scope.ranges.lower_bound(extent(id)).value_or(0);
}

double Schedule::work(ElementId id) const {
    return work_of(loop(id).body, locate(kernel(), id).scope.inside(statement(id)));
}

Loops Schedule::nest(ElementId id, LoopKind kind) const {
    Loops loops;
    for (const Statement* each : perfect_nest(statement(id))) {
        if (each->as<Loop>()->kind != kind) break;
        loops.push_back(each->id);
    }
    return loops;
}

std::optional<Index> Schedule::stride(const Occurrence& access, ElementId id) const {
    const Index address = address_of(*access.scope.buffers.at(access.access->buffer), access.access->indices);
    return access.scope.ranges.simplify(address).slope(loop(id).variable);
}

std::vector<Occurrence> Schedule::accesses(ElementId id) const {
    const Site site = locate(kernel(), id);
    std::vector<Occurrence> all;
    for (const auto& [name, buffer] : site.scope.buffers)
        std::ranges::move(occurrences(site.alone(), site.scope, name), std::back_inserter(all));
    return all;
}

size_t Schedule::choose_among(const std::string& kind, std::vector<Alternative> alternatives) const {
    return choices_ ? choices_->choose(kind, std::move(alternatives)) : 0;
}

int64_t Schedule::choose(const std::string& kind, int64_t own, const std::vector<int64_t>& others) const {
    std::vector<int64_t> values{own};
    std::vector<Alternative> alternatives{{std::to_string(own)}};
    for (const int64_t value : others) {
        if (value < 1 || std::ranges::count(values, value) > 0) continue;
        values.push_back(value);
        alternatives.push_back({std::to_string(value), alternatives.back().cost + cost_of_rank});
    }
    return values[choose_among(kind, std::move(alternatives))];
}

bool Schedule::decide(const std::string& kind, bool own) const {
    return choose_among(kind, {{own ? "yes" : "no"}, {own ? "no" : "yes", 1 + cost_of_rank}}) == 0 ? own : !own;
}

ElementId Schedule::tile(ElementId id, int64_t size) {
    return most(id) <= size ? no_loop : apply(LoopTiling{id, size});
}

void Schedule::reorder(const Loops& order) {
    const auto parent = [&](ElementId id) {
        const Site site = locate(kernel(), id);
        return site.scope.loops.empty() ? no_loop : site.scope.loops.back()->id;
    };
    for (auto next = order.begin(); next != order.end(); ++next)
        while (std::find(next, order.end(), parent(*next)) != order.end()) apply(LoopInterchange{parent(*next), *next});
}

ElementId Schedule::collapse(const Loops& loops) {
    if (loops.size() > 1) apply(MapCollapse{loops.front(), std::ssize(loops)});
    return loops.empty() ? no_loop : loops.front();
}

ElementId Schedule::distribute(ElementId id, ElementId child) {
    return id == no_loop ? no_loop : apply(LoopDistribute{id, child});
}

void Schedule::unroll(ElementId id) {
    if (id != no_loop) apply(UnrollTransform{id});
}

std::string target_of(const Schedule& s, ElementId stage) {
    for (const Occurrence& access : s.accesses(stage))
        if (access.use != Use::Read) return access.access->buffer;
    return {};
}

std::array<Loops, 3> hoist_over(Schedule& s, const Loops& tile, const Loops& reduction) {
    const Site start = locate(s.kernel(), reduction.front());
    ElementId work = reduction.front(), epilogue = (*start.block)[start.position + 1].id;
    Loops update(tile.size()), finish(tile.size());
    for (size_t depth = tile.size(); depth-- > 0;) {
        if (tile[depth] == no_loop) continue;
        work = update[depth] = s.distribute(tile[depth], work);
        epilogue = finish[depth] = s.distribute(work, epilogue);
    }
    s.reorder(chain({reduction, update}));
    return {tile, update, finish};
}

RegisterTile hoist_reduction(Schedule& s, TileLoops loops, const Loops& reduction) {
    const auto [clear, update, finish] = hoist_over(s, Loops{loops.row, loops.column}, reduction);
    return {loops, {update[0], update[1]}, {finish[0], finish[1]}};
}

}  // namespace Mln
