#include "schedule/cpu_strategy.hpp"

#include <algorithm>

#include "loop/transformations/common.hpp"
#include "schedule/bands.hpp"
#include "schedule/blocked_attention.hpp"
#include "schedule/contraction.hpp"
#include "schedule/cpu_attention.hpp"
#include "schedule/cpu_winograd.hpp"
#include "schedule/interleaved_product.hpp"
#include "schedule/microcontroller.hpp"
#include "schedule/paired_product.hpp"
#include "schedule/parallel.hpp"
#include "schedule/single_row.hpp"
#include "schedule/sliding_window.hpp"
#include "schedule/stage.hpp"

namespace Mln {
namespace {

/// Rows of a contraction that go through all of a kernel's stages together. Tiles of 4, 6 or 8 rows divide it.
constexpr int64_t fused_rows = 24;
/// Each stage of one short row would mostly wait for the sum of the stage before, so several take each stage together.
constexpr double short_row = 1024;
constexpr int64_t short_rows = 4;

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
    // Vectors run across rows this short, which takes many rows in each stage.
    if (s.most(maps.back()) <= most_short_terms && !match_contraction(s, stages.back())) return stages;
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
    if (is_row(shared.back()))
        shared.back() = reuse = s.tile(shared.back(), s.choose("fused-rows", fused_rows, {48, 12}));
    else if (rows.empty() && !cpu.is_small && s.work(shared.back()) <= short_row && s.most(shared.back()) > short_rows)
        shared.back() = s.tile(shared.back(), s.choose("fused-rows", short_rows, {8, 2}));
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
        if (attends_in_blocks(s, loop)) {
            parallelize(s, schedule_blocked_attention(s, loop, cpu), least_work);
        } else if (works_in_tiles(s, loop)) {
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

void schedule_kernel(Schedule& s, const CpuTraits& cpu) {
    if (cpu.is_small) return schedule_for_microcontroller(s);
    if (schedule_winograd(s, cpu) || schedule_paired_product(s, cpu)) return;
    finish_within_attention(s);
    if (!is_pipeline(s)) return schedule_steps(s, outermost_loops(s.kernel().body), cpu, least_parallel_work);
    read_windows_in_place(s, cpu);
    const Loops stages = loops_in(s.kernel().body);
    if (stages.empty()) return;
    const auto interleaves = [&](ElementId stage) { return is_interleaved_product(s, stage, cpu); };
    if (const auto product = std::ranges::find_if(stages, interleaves); product != stages.end())
        return schedule_around_product(s, *product, cpu);
    if (schedule_in_bands(s, cpu)) return;
    for (const ElementId stage : fuse_rows(s, stages, cpu)) parallelize(s, schedule_stage(s, stage, cpu));
}

}  // namespace

void schedule_for_cpu(Recorder<Kernel>& recorder, const CpuTraits& cpu) {
    Schedule s(recorder);
    schedule_kernel(s, cpu);
}

void schedule_with_choices(Recorder<Kernel>& recorder, const CpuTraits& cpu, Choices& choices) {
    Schedule s(recorder, &choices);
    schedule_kernel(s, cpu);
}

}  // namespace Mln
