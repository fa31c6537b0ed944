// The lowering has packed and blocked for the caches. What is left depends on the CPU: how much of a strip's product
// fits the registers, and how wide the vectors are.
#include "schedule/blocked_attention.hpp"

#include <algorithm>

#include "loop/transformations/inline_consumer.hpp"
#include "schedule/cpu_attention.hpp"
#include "schedule/head_prefetch.hpp"

namespace Mln {
namespace {

/// A reduction in this many vectors at once does not wait for its own results.
constexpr int64_t interleaved_vectors = 2;

/// map panel, row, column { reduce k { sum += rows[row, k] * panels[panel, k, column] } }
struct PanelProduct {
    ElementId panel, row, column, depth;
};

std::optional<PanelProduct> match_panel_product(const Schedule& s, ElementId nest) {
    const Loops maps = s.nest(nest, LoopKind::Map);
    if (maps.size() != 3 || !s.extent(maps[1]).constant() || !s.extent(maps[2]).constant()) return std::nullopt;
    const ElementId depth = reduction_down(s, maps[2]);
    if (depth == no_loop) return std::nullopt;
    return PanelProduct{maps[0], maps[1], maps[2], depth};
}

/// The register tile has all the rows, and a part of a panel or several panels.
void multiply(Schedule& s, const PanelProduct& p, const CpuTraits& cpu) {
    const int64_t lanes = cpu.lanes(DType::Float32), width = s.most(p.column);
    const int64_t columns = vectors_beside(s.most(p.row), cpu) * lanes;
    const ElementId panel = columns > width ? p.panel : no_loop;
    const ElementId panel_tiles = s.tile(panel, std::max<int64_t>(columns / width, 1));
    s.reorder(chain({{s.tile(p.column, columns), p.row}}));
    for (const Loops& part : hoist_over(s, {panel, p.row, p.column}, {p.depth})) {
        s.attempt(VectorizeTransform{part[2], lanes});
        s.unroll(part[1]);
        s.unroll(part[0]);
    }
    s.attempt(LoopPeeling{panel_tiles, panel});
}

void vectorize(Schedule& s, ElementId loop, const CpuTraits& cpu) {
    const int64_t lanes = cpu.lanes(DType::Float32);
    const Block& body = s.loop(loop).body;
    // A stage that has been taken in gets its value through a private scalar, which has to become a row.
    if (body.size() > 2 && body[0].as<Allocate>() && s.allows(LoopDistribute{loop, body[2].id}))
        s.attempt(VectorizeTransform{s.distribute(loop, body[2].id), lanes});
    const bool reduces = s.loop(loop).kind == LoopKind::Reduce;
    s.attempt(VectorizeTransform{loop, reduces ? interleaved_vectors * lanes : lanes});
}

void schedule_nests(Schedule& s, ElementId loop, const CpuTraits& cpu) {
    if (const std::optional<PanelProduct> product = match_panel_product(s, loop)) return multiply(s, *product, cpu);
    const Loops inner = outermost_loops(s.loop(loop).body);
    if (inner.empty()) return vectorize(s, loop, cpu);
    for (const ElementId each : inner) schedule_nests(s, each, cpu);
}

}  // namespace

bool attends_in_blocks(const Schedule& s, ElementId stage) {
    const Loops tasks = s.nest(stage, LoopKind::Map);
    if (tasks.empty()) return false;
    const auto multiplies = [&](ElementId nest) { return match_panel_product(s, nest).has_value(); };
    return std::ranges::any_of(loops_in(s.loop(tasks.back()).body), [&](ElementId blocks) {
        const Loops steps = loops_in(s.loop(blocks).body);
        return s.loop(blocks).kind == LoopKind::For && !steps.empty() &&
               std::ranges::any_of(loops_in(s.loop(steps.back()).body), multiplies);
    });
}

void finish_within_attention(Schedule& s) {
    const Loops stages = loops_in(s.kernel().body);
    if (stages.size() > 1 && attends_in_blocks(s, stages.end()[-2]))
        s.attempt(InlineConsumer{stages.back(), target_of(s, stages.end()[-2])});
}

Loops schedule_blocked_attention(Schedule& s, ElementId stage, const CpuTraits& cpu) {
    Loops tasks = s.nest(stage, LoopKind::Map);
    prefetch_heads(s, tasks);
    for (const ElementId nest : loops_in(s.loop(tasks.back()).body)) schedule_nests(s, nest, cpu);
    return tasks;
}

}  // namespace Mln
