#include "schedule/gpu_strategy.hpp"

#include <algorithm>
#include <array>

#include "loop/dependence.hpp"
#include "loop/gpu_transformations.hpp"
#include "schedule/contraction.hpp"
#include "schedule/gpu_attention.hpp"
#include "schedule/gpu_mapping.hpp"
#include "schedule/gpu_product.hpp"

namespace Mln {
namespace {

/// Of a block that runs what lies outside all maps, such as the reduction of a whole tensor.
constexpr int64_t lone_block = 512;
/// In statements. A map with less work than the first stays in the thread that comes to it, if it is one of many
/// steps. One with less than the second joins the block of a reduction before it.
constexpr double least_launched_step = 32, most_joined_work = 1 << 14;
/// A stage that computes is repeated for no more readers than this.
constexpr size_t most_repeats = 4;

double total_work(const Schedule& s, ElementId loop) {
    return s.work(loop) * static_cast<double>(s.most(loop));
}

bool has_inner_loops(const Schedule& s, const Loops& maps) {
    return !outermost_loops(s.loop(maps.back()).body).empty();
}

bool only_moves(const Schedule& s, ElementId stage) {
    bool moves = true;
    walk(s.loop(stage).body, [&](const Statement& statement) {
        for_each_expr(statement, [&](const Expr& expr) { moves = moves && expr.op <= Op::Bitcast; });
    });
    return moves;
}

/// A trip through memory costs a launch, and more than arithmetic does. So padding is done by those who read it, and a
/// softmax takes its exponentials twice. Only a product would repeat arithmetic too often.
void inline_stages(Schedule& s) {
    const Loops stages = loops_in(s.kernel().body);
    for (const ElementId stage : stages) {
        if (!s.allows(ComputeInline{stage})) continue;
        const std::string buffer = target_of(s, stage);
        const auto multiplies = [&](ElementId other) {
            const std::optional<Product> p = match_product(s, other);
            return p && (p->left == buffer || p->right == buffer);
        };
        const size_t reads = occurrences(s.kernel().body, Scope(s.kernel()), buffer).size() - 1;
        if (only_moves(s, stage) ||
            (reads <= most_repeats && std::ranges::none_of(loops_in(s.kernel().body), multiplies)))
            s.apply(ComputeInline{stage});
    }
}

/// Softmax and norms: if each of the earlier stages has one value for each row of the last, they move into its rows and
/// become private scalars. Gives the maps over those rows.
Loops fuse_rows(Schedule& s) {
    Loops stages = loops_in(s.kernel().body);
    if (stages.size() < 2) return {};
    const ElementId last = stages.back();
    stages.pop_back();
    std::set<std::string> statistics;
    for (const ElementId stage : stages) {
        if (match_product(s, stage) || !s.allows(ComputeAt{stages.back(), last})) return {};
        statistics.insert(target_of(s, stage));
    }
    const std::vector<Occurrence> accesses = s.accesses(last);
    Loops rows, rest;
    Index count = 1;
    for (const ElementId map : s.nest(last, LoopKind::Map)) {
        const auto picks_a_row = [&](const Occurrence& read) {
            return !statistics.contains(read.access->buffer) ||
                   std::ranges::count(read.access->indices, s.variable(map)) > 0;
        };
        const bool is_row = std::ranges::all_of(accesses, picks_a_row);
        (is_row ? rows : rest).push_back(map);
        if (is_row) count = count * s.extent(map);
    }
    const Scope scope = locate(s.kernel(), last).scope;
    const auto has_one_for_each = [&](const std::string& name) {
        return scope.buffers.contains(name) && product(scope.buffers.at(name)->shape) == count;
    };
    if (rows.empty() || rest.empty() || !std::ranges::all_of(statistics, has_one_for_each)) return {};
    s.reorder(chain({rows, rest}));
    for (size_t i = stages.size(); i-- > 0;) s.attempt(ComputeAt{stages[i], rows.back()});
    return rows;
}

/// for t { map i { S } } becomes map i { for t { S } } if each i goes its own way, as in a scan. Gives the outermost
/// loop.
ElementId lift_maps(Schedule& s, ElementId steps) {
    const std::vector<const Statement*> nest = perfect_nest(s.statement(steps));
    if (s.loop(steps).kind != LoopKind::For || nest.size() < 2 || nest[1]->as<Loop>()->kind != LoopKind::Map)
        return steps;
    const ElementId map = nest[1]->id;
    // Threads could no longer share a reduction inside.
    if (has_inner_loops(s, s.nest(map, LoopKind::Map))) return steps;
    if (find_dependence(s.kernel(), steps, std::array{Direction::Forward, Direction::Forward}) ||
        !s.attempt(LoopInterchange{steps, map}))
        return steps;
    lift_maps(s, steps);
    return map;
}

/// Scans and sorts start each row by filling an array of its own, which no thread could allocate. The filling becomes a
/// stage, and the array gets a row for each. Gives the stage that remains.
ElementId take_out_array(Schedule& s, ElementId stage) {
    const Loops maps = s.nest(stage, LoopKind::Map);
    const Block& body = s.loop(maps.back()).body;
    const auto* array = body.size() > 2 ? body[0].as<Allocate>() : nullptr;
    if (!array || array->buffer.shape.empty() || !body[1].as<Loop>()) return stage;
    const LoopDistribute step{stage, body[2].id};
    join_maps(s, maps);
    if (!s.allows(step)) return stage;
    const ElementId rest = s.apply(step);
    map_elementwise(s, s.nest(stage, LoopKind::Map));
    return rest;
}

void schedule_stage(Schedule& s, ElementId stage, const GpuTraits& gpu) {
    stage = take_out_array(s, stage);
    for (const ElementId loop : loops_in(s.loop(s.nest(stage, LoopKind::Map).back()).body)) lift_maps(s, loop);
    stage = split_groups(s, stage);
    if (const std::optional<Product> p = match_product(s, stage)) return schedule_product(s, *p, gpu);
    const Loops maps = s.nest(stage, LoopKind::Map);
    has_inner_loops(s, maps) ? map_reductions(s, maps) : map_elementwise(s, maps);
}

/// Whether a block had better keep a loop's steps to itself than launch each, as with the updates of a scatter.
bool is_narrow(const Schedule& s, ElementId step) {
    return total_work(s, step) <= most_joined_work && !has_inner_loops(s, s.nest(step, LoopKind::Map));
}

/// What runs in order is a loop on the host, around the launches of its stages.
void schedule_loops(Schedule& s, const Loops& loops, const GpuTraits& gpu, bool repeats) {
    bool has_block = false;
    for (ElementId loop : loops) {
        loop = lift_maps(s, loop);
        const LoopKind kind = s.loop(loop).kind;
        if (kind == LoopKind::Reduce) {
            split_if_long(s, loop, loop);
            if (total_work(s, loop) >= least_launched_step)
                has_block = spread_along_x(s, loop, lone_block) || has_block;
            continue;
        }
        if (kind == LoopKind::Map && has_block && total_work(s, loop) <= most_joined_work &&
            spread_along_x(s, loop, lone_block))
            continue;
        has_block = false;
        if (kind == LoopKind::For)
            schedule_loops(s, outermost_loops(s.loop(loop).body), gpu, true);
        else if (repeats && total_work(s, loop) < least_launched_step)
            continue;
        else if (!repeats || loops.size() > 1 || !is_narrow(s, loop) || !spread_along_x(s, loop, lone_block))
            schedule_stage(s, loop, gpu);
    }
}

void offload_loops(Schedule& s, const Loops& loops) {
    for (const ElementId loop : loops) {
        if (s.loop(loop).kind == LoopKind::Map)
            map_to_threads(s, s.nest(loop, LoopKind::Map));
        else if (s.loop(loop).kind == LoopKind::For)
            offload_loops(s, outermost_loops(s.loop(loop).body));
    }
}

}  // namespace

void schedule_for_gpu(Recorder<Kernel>& recorder, const GpuTraits& gpu) {
    Schedule s(recorder);
    inline_stages(s);
    const ElementId attention = schedule_attention(s, gpu);
    const Loops rows = attention == no_loop ? fuse_rows(s) : Loops{};
    Loops stages = outermost_loops(s.kernel().body);
    std::erase(stages, attention);
    if (!rows.empty()) {
        std::erase(stages, rows.front());
        map_reductions(s, rows);
    }
    schedule_loops(s, stages, gpu, false);
}

void offload_plainly(Recorder<Kernel>& recorder) {
    Schedule s(recorder);
    offload_loops(s, outermost_loops(s.kernel().body));
}

}  // namespace Mln
