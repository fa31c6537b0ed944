#include "schedule/stage.hpp"

#include "schedule/across_results.hpp"
#include "schedule/contraction.hpp"
#include "schedule/dot_tiles.hpp"
#include "schedule/few_columns.hpp"
#include "schedule/single_row.hpp"
#include "schedule/sliding_window.hpp"
#include "schedule/vector_loops.hpp"

namespace Mln {

Loops schedule_stage(Schedule& s, ElementId stage, const CpuTraits& cpu, std::optional<ElementId> reuse) {
    if (const auto window = match_sliding_window(s, stage, cpu))
        return schedule_sliding_window(s, *window, cpu, !reuse);
    stage = split_groups(s, stage);
    if (const std::optional<Loops> maps = schedule_few_columns(s, stage, cpu)) return *maps;
    if (const std::optional<Loops> maps = reuse ? std::nullopt : schedule_single_row(s, stage, cpu)) return *maps;
    if (const auto contraction = match_contraction(s, stage))
        return schedule_contraction(s, prepare_narrow_factors(s, *contraction, cpu), cpu, reuse);
    Loops maps = s.nest(stage, LoopKind::Map);
    if (const std::optional<Loops> around = vectorize_across_results(s, maps, cpu)) return *around;
    if (!maps.empty() && loops_in(s.loop(maps.back()).body).empty()) return schedule_elementwise(s, maps, cpu);
    schedule_reductions(s, stage, cpu);
    return maps;
}

}  // namespace Mln
