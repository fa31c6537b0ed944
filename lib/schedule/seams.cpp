#include "schedule/seams.hpp"

#include <algorithm>

namespace Mln {
namespace {

/// Each piece starts as a copy of the whole body.
constexpr size_t most_seams = 32;

/// The iterations at which a guard turns, where those follow from the dimensions alone.
Shape seams_of(const Schedule& s, ElementId loop, const Ranges& dimensions) {
    const auto is_dimension = [&](const std::string& name) { return dimensions.declares(name); };
    Shape seams;
    const auto note = [&](const Index& condition) {
        const Index slope = condition.slope(s.loop(loop).variable).value_or(0);
        if (slope != 1 && slope != -1) return;
        const Index rest = condition - slope * s.variable(loop), seam = slope == 1 ? -rest : rest + 1;
        if (std::ranges::all_of(seam.variables(), is_dimension) && std::ranges::count(seams, seam) == 0)
            seams.push_back(seam);
    };
    walk(s.loop(loop).body, [&](const Statement& statement) {
        for_each_expr(statement, [&](const Expr& expr) {
            if (expr.op == Op::Guard) std::ranges::for_each(expr.indices, note);
        });
    });
    return seams;
}

}  // namespace

Loops split_at_seams(Schedule& s, ElementId loop) {
    const Ranges dimensions(s.kernel().dimensions);
    Shape seams = seams_of(s, loop, dimensions);
    if (seams.size() > most_seams) return {loop};
    // Any order is correct. In the wrong one, some guards stay.
    std::ranges::sort(seams, {},
                      [&](const Index& seam) { return std::pair(dimensions.upper_bound(seam), seam.text()); });
    Loops pieces{loop};
    for (const Index& seam : seams)
        if (s.allows(LoopSplit{pieces.back(), seam})) pieces.push_back(s.apply(LoopSplit{pieces.back(), seam}));
    return pieces;
}

}  // namespace Mln
