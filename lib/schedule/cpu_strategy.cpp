#include "schedule/cpu_strategy.hpp"

#include <algorithm>

#include "loop/transformations/common.hpp"
#include "schedule/contraction.hpp"
#include "schedule/cpu_attention.hpp"
#include "schedule/interleaved_product.hpp"
#include "schedule/seams.hpp"

namespace Mln {
namespace {

/// In statements: less than this is not worth waking threads for, and a task should be at least that.
constexpr double least_parallel_work = 32768;
constexpr double least_task_work = 4096;
/// The same for a stage that is one of many steps, each of which would have to wait for the slowest thread.
constexpr double least_parallel_step = 8 * least_parallel_work;
/// Outer loops are joined until threads have this many iterations to share.
constexpr int64_t enough_iterations = 48;
/// Rows of a contraction that go through all of a kernel's stages together. Tiles of 4, 6 or 8 rows divide it.
constexpr int64_t fused_rows = 24;
/// A reduction or a long formula in this many vectors at once does not wait for its own results.
constexpr int64_t interleaved_vectors = 4;

/// As many as the widest type that the loop touches allows.
int64_t lanes_for(const Schedule& s, ElementId loop, const CpuTraits& cpu) {
    int64_t lanes = cpu.lanes(DType::Float32);
    for (const Occurrence& access : s.accesses(loop))
        if (s.stride(access, loop) != 0)
            lanes = std::min(lanes, cpu.lanes(access.scope.buffers.at(access.access->buffer)->dtype));
    return lanes;
}

/// Several vectors' worth of lanes, if the loop is long enough to fill them.
int64_t interleaved(const Schedule& s, ElementId loop, int64_t lanes) {
    return s.most(loop) >= 4 * interleaved_vectors * lanes ? interleaved_vectors * lanes : lanes;
}

/// Whether each access goes on from one iteration of `outer` to the next just as it does within `inner`.
bool runs_on(const Schedule& s, ElementId outer, ElementId inner) {
    const auto varies = [&](const Index& index) {
        return index.uses(s.loop(outer).variable) || index.uses(s.loop(inner).variable);
    };
    bool plain = true;
    walk(s.loop(inner).body, [&](const Statement& statement) {
        plain = plain && !statement.as<LetIndex>() && !statement.as<If>();
        for_each_expr(statement,
                      [&](const Expr& expr) { plain = plain && std::ranges::none_of(expr.indices, varies); });
    });
    return plain && s.allows(MapCollapse{outer, 2}) &&
           std::ranges::all_of(s.accesses(inner), [&](const Occurrence& access) {
               const std::optional<Index> stride = s.stride(access, inner);
               return stride && s.stride(access, outer) == *stride * s.extent(inner);
           });
}

/// Whether the loop computes one of the functions that take a long chain of dependent instructions.
bool has_long_chain(const Schedule& s, ElementId loop) {
    bool found = false;
    walk(s.loop(loop).body, [&](const Statement& statement) {
        for_each_expr(statement,
                      [&](const Expr& expr) { found = found || (expr.op >= Op::Exp && expr.op <= Op::Cos); });
    });
    return found;
}

/// Makes the longest run that memory allows into one vector loop. Gives the maps around it.
Loops vectorize_run(Schedule& s, Loops maps, const CpuTraits& cpu) {
    ElementId inner = maps.back();
    for (maps.pop_back(); !maps.empty() && runs_on(s, maps.back(), inner); maps.pop_back())
        inner = s.collapse({maps.back(), inner});
    const int64_t lanes = lanes_for(s, inner, cpu);
    if (maps.empty()) maps = chain({{s.tile(inner, static_cast<int64_t>(least_task_work))}});
    if (s.most(inner) < 4)
        s.unroll(inner);
    else
        s.attempt(VectorizeTransform{inner, has_long_chain(s, inner) ? interleaved(s, inner, lanes) : lanes});
    return maps;
}

/// The same, piece by piece where guards would change within a few vectors. The outermost map stays whole for threads.
Loops schedule_elementwise(Schedule& s, Loops maps, const CpuTraits& cpu) {
    const int64_t long_run = interleaved_vectors * cpu.lanes(DType::Float32);
    int64_t run = 1;
    for (size_t depth = maps.size() - 1; depth > 0 && run < long_run; run *= s.most(maps[depth--])) {
        const Loops pieces = split_at_seams(s, maps[depth]);
        if (pieces.size() == 1) continue;
        for (const ElementId piece : pieces) vectorize_run(s, s.nest(piece, LoopKind::Map), cpu);
        maps.resize(depth);
        return maps;
    }
    return vectorize_run(s, std::move(maps), cpu);
}

/// Vectorises each innermost reduction whose operands lie in a row.
void schedule_reductions(Schedule& s, ElementId stage, const CpuTraits& cpu) {
    Loops reductions;
    walk({&s.statement(stage), 1}, [&](const Statement& each) {
        if (each.as<Loop>() && each.as<Loop>()->kind == LoopKind::Reduce) reductions.push_back(each.id);
    });
    for (const ElementId loop : reductions) {
        const auto in_a_row = [&](const Occurrence& access) {
            return s.stride(access, loop) == 0 || s.stride(access, loop) == 1;
        };
        const int64_t lanes = lanes_for(s, loop, cpu);
        if (s.most(loop) < lanes || !std::ranges::all_of(s.accesses(loop), in_a_row)) continue;
        s.attempt(VectorizeTransform{loop, interleaved(s, loop, lanes)});
    }
}

/// Gives the maps that are left around the stage's inner loops. `reuse` is as for schedule_contraction.
Loops schedule_stage(Schedule& s, ElementId stage, const CpuTraits& cpu, std::optional<ElementId> reuse = {}) {
    stage = split_groups(s, stage);
    if (const auto contraction = match_contraction(s, stage)) return schedule_contraction(s, *contraction, cpu, reuse);
    Loops maps = s.nest(stage, LoopKind::Map);
    if (!maps.empty() && loops_in(s.loop(maps.back()).body).empty()) return schedule_elementwise(s, maps, cpu);
    schedule_reductions(s, stage, cpu);
    return maps;
}

/// Shares nested maps among threads, in tasks that are large enough to pay for themselves.
void parallelize(Schedule& s, Loops maps, double least_work = least_parallel_work) {
    if (maps.empty() || s.work(maps[0]) * static_cast<double>(s.most(maps[0])) < least_work) return;
    int64_t count = 1;
    for (int64_t iterations = s.least(maps[0]); count < std::ssize(maps) && iterations < enough_iterations; ++count) {
        if (!s.allows(MapCollapse{maps[0], count + 1})) break;
        iterations *= s.least(maps[count]);
    }
    maps.resize(count);
    if (s.work(maps.back()) * 2 < least_task_work) {
        const ElementId all = s.collapse(maps);
        maps = chain({{s.tile(all, static_cast<int64_t>(least_task_work / std::max(s.work(all), 1.0)))}});
    }
    for (const ElementId loop : maps) s.apply(OMPTransform{loop});
}

/// Whether a reduction moves the subscript too, as it does that of a window, which overlaps its neighbours.
bool slides(const Occurrence& read, const Index& subscript) {
    return std::ranges::any_of(read.scope.loops, [&](const Statement* each) {
        return each->as<Loop>()->kind == LoopKind::Reduce && subscript.uses(each->as<Loop>()->variable);
    });
}

/// Those of the loops whose every iteration reads a slice of its own of each of the buffers, so that computing the
/// buffers inside them repeats nothing.
Loops slicing(const Schedule& s, Loops loops, const std::set<std::string>& buffers) {
    if (loops.empty()) return loops;
    const std::vector<Occurrence> accesses = s.accesses(loops.front());
    std::erase_if(loops, [&](ElementId loop) {
        return std::ranges::any_of(accesses, [&](const Occurrence& read) {
            const auto is_own = [&](const Index& subscript) {
                const Index slope = subscript.slope(s.loop(loop).variable).value_or(0);
                return slope != 0 && !(slope == 1 && slides(read, subscript));
            };
            return buffers.contains(read.access->buffer) && std::ranges::none_of(read.access->indices, is_own);
        });
    });
    return loops;
}

/// Softmax, norms and attention pass over each row several times. This takes a row, or a few, through all the stages
/// before the next, so that what lies between the stages stays in the cache. Gives the stages that are left outside.
Loops fuse_rows(Schedule& s, Loops stages, const CpuTraits& cpu) {
    std::set<std::string> statistics;
    for (const ElementId stage : std::span(stages).first(stages.size() - 1))
        if (const Loops maps = s.nest(stage, LoopKind::Map);
            !maps.empty() && !loops_in(s.loop(maps.back()).body).empty())
            statistics.insert(target_of(s, stage));
    Loops maps = s.nest(stages.back(), LoopKind::Map);
    if (statistics.empty() || maps.size() < 2) return stages;
    maps.pop_back();
    Loops shared = slicing(s, maps, statistics);
    if (shared.empty()) return stages;

    // A contraction needs its rows in blocks, and they go innermost.
    const Loops rows = match_contraction(s, stages.back()).value_or(Contraction{}).rows;
    const auto is_row = [&](ElementId loop) { return std::ranges::count(rows, loop) > 0; };
    std::ranges::sort(shared, {}, [&](ElementId loop) { return std::pair(is_row(loop), loop); });
    std::erase_if(maps, [&](ElementId loop) { return std::ranges::count(shared, loop) > 0; });
    s.reorder(chain({shared, maps}));
    ElementId reuse = no_loop;
    if (is_row(shared.back())) shared.back() = reuse = s.tile(shared.back(), fused_rows);
    shared = chain({shared});
    if (shared.empty()) return loops_in(s.kernel().body);

    for (stages.pop_back(); !stages.empty(); stages.pop_back())
        if (slicing(s, shared, {target_of(s, stages.back())}) == shared)
            s.attempt(ComputeAt{stages.back(), shared.back()});
    Loops outside = loops_in(s.kernel().body);
    std::erase(outside, shared.front());

    for (const ElementId stage : loops_in(s.loop(shared.back()).body)) schedule_stage(s, stage, cpu, reuse);
    parallelize(s, shared);
    return outside;
}

bool is_untouched(const Schedule& s, ElementId stage) {
    const std::span<const Statement> alone(&s.statement(stage), 1);
    return !has_binding(alone, Binding::Unroll) && !has_binding(alone, Binding::Vector);
}

/// For a stage that shares no loop with another.
void schedule_alone(Schedule& s, ElementId stage, const CpuTraits& cpu, double least_work = least_parallel_work) {
    if (!is_interleaved_product(s, stage, cpu)) return parallelize(s, schedule_stage(s, stage, cpu), least_work);
    for (const Loops& maps : schedule_interleaved_product(s, stage, cpu)) parallelize(s, maps, least_work);
}

/// The other stages prepare the product's rows. They stay apart, so that its matrix is read once for all rows.
void schedule_around_product(Schedule& s, ElementId product, const CpuTraits& cpu) {
    schedule_alone(s, product, cpu);
    for (const ElementId stage : loops_in(s.kernel().body))
        if (is_untouched(s, stage)) schedule_alone(s, stage, cpu);
}

bool has_steps(std::span<const Statement> block) {
    bool found = false;
    walk(block,
         [&](const Statement& each) { found = found || (each.as<Loop>() && each.as<Loop>()->kind == LoopKind::For); });
    return found;
}

/// Whether the kernel is a plain series of stages, each of which fills a buffer of its own.
bool is_pipeline(const Schedule& s) {
    if (has_steps(s.kernel().body)) return false;
    std::set<std::string> filled;
    return std::ranges::all_of(loops_in(s.kernel().body), [&](ElementId stage) {
        return !works_in_tiles(s, stage) && filled.insert(target_of(s, stage)).second;
    });
}

/// Recurrences, scans and searches: what runs in order stays as it is, and each stage within is scheduled by itself.
/// Threads go to the outermost maps that have `least_work`.
void schedule_steps(Schedule& s, const Loops& loops, const CpuTraits& cpu, double least_work) {
    for (const ElementId loop : loops) {
        if (works_in_tiles(s, loop)) {
            parallelize(s, schedule_tiles(s, loop, cpu), least_work);
        } else if (!has_steps({&s.statement(loop), 1})) {
            schedule_alone(s, loop, cpu, least_work);
        } else if (const Loops maps = s.nest(loop, LoopKind::Map); !maps.empty()) {
            schedule_steps(s, outermost_loops(s.loop(maps.back()).body), cpu, std::numeric_limits<double>::infinity());
            parallelize(s, maps, least_work);
        } else {
            schedule_steps(s, outermost_loops(s.loop(loop).body), cpu, std::max(least_work, least_parallel_step));
        }
    }
}

}  // namespace

void schedule_for_cpu(Recorder<Kernel>& recorder, const CpuTraits& cpu) {
    Schedule s(recorder);
    if (!is_pipeline(s)) return schedule_steps(s, outermost_loops(s.kernel().body), cpu, least_parallel_work);
    const Loops stages = loops_in(s.kernel().body);
    if (stages.empty()) return;
    const auto interleaves = [&](ElementId stage) { return is_interleaved_product(s, stage, cpu); };
    if (const auto product = std::ranges::find_if(stages, interleaves); product != stages.end())
        return schedule_around_product(s, *product, cpu);
    for (const ElementId stage : fuse_rows(s, stages, cpu)) parallelize(s, schedule_stage(s, stage, cpu));
}

}  // namespace Mln
