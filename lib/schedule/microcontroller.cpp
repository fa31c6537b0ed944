#include "schedule/microcontroller.hpp"

#include "schedule/contraction.hpp"

namespace Mln {
namespace {

/// Of 13 registers, the others hold two pointers, two factors and the counters.
constexpr int64_t most_sums = 4;
/// A branch costs about as much as a term of one sum, so more would only add code.
constexpr int64_t most_terms = 4;

/// The largest number up to `most` that divides the loop's trip count.
int64_t even_share(const Schedule& s, ElementId loop, int64_t most) {
    while (most > 1 && s.extent(loop) % most != 0) --most;
    return most;
}

/// Neighbouring columns share each element of the left factor, and the loops that walk the sum.
void sum_in_registers(Schedule& s, const Contraction& c) {
    if (const int64_t sums = even_share(s, c.column, most_sums); sums > 1) {
        s.tile(c.column, sums);
        const RegisterTile tile = hoist_reduction(s, {no_loop, c.column}, c.reduction);
        for (const TileLoops& loops : {tile.clear, tile.update, tile.finish}) s.unroll(loops.column);
    }
    const ElementId innermost = c.reduction.back();
    if (const int64_t terms = even_share(s, innermost, most_terms); terms > 1) {
        if (s.most(innermost) > terms) s.attempt(LoopTiling{innermost, terms});
        if (s.most(innermost) <= terms) s.unroll(innermost);
    }
}

void schedule_contractions(Schedule& s, const Loops& loops) {
    for (const ElementId loop : loops) {
        const ElementId stage = split_groups(s, loop);
        if (const std::optional<Contraction> contraction = match_contraction_loops(s, stage))
            sum_in_registers(s, *contraction);
        else
            schedule_contractions(s, outermost_loops(s.loop(stage).body));
    }
}

}  // namespace

void schedule_for_microcontroller(Schedule& s) {
    schedule_contractions(s, outermost_loops(s.kernel().body));
}

}  // namespace Mln
