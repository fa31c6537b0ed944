#include "schedule/cache_blocks.hpp"

#include <algorithm>

#include "schedule/nests.hpp"

namespace Mln {
namespace {

/// Of the L2 cache. The next part of the right operand arrives beside the present one, and rows pass through too.
constexpr double most_panel_share = 0.5, group_share = 0.375, part_share = 0.125;
/// The first tile of rows waits for a whole group to arrive, so there must be this many to make up for it.
constexpr int64_t least_row_tiles = 16;

double share_of_l2(int64_t bytes, const CpuTraits& cpu) {
    return static_cast<double>(bytes) / static_cast<double>(cpu.l2_bytes);
}

int64_t panel_bytes(const Schedule& s, const Contraction& c, int64_t columns) {
    return depth_of(s, c) * columns * bits_of(c.dtype) / 8;
}

/// Any other size would leave padding in a packed constant.
int64_t largest_divisor(int64_t whole, int64_t most) {
    int64_t divisor = std::clamp<int64_t>(most, 1, whole);
    while (whole % divisor != 0) --divisor;
    return divisor;
}

}  // namespace

int64_t depth_parts(const Schedule& s, const Contraction& c, TileShape shape, const CpuTraits& cpu) {
    if (s.most(c.column) < 2) return 1;
    const double share = share_of_l2(panel_bytes(s, c, shape.columns), cpu);
    const auto parts = static_cast<int64_t>(share / part_share);
    if (parts < 2) return 1;
    return s.choose("depth-parts", share <= most_panel_share ? 1 : parts, {1, parts, parts / 2, 2 * parts});
}

ElementId group_panels(Schedule& s, const Contraction& c, TileShape shape, int64_t parts, Grid& grid,
                       const CpuTraits& cpu) {
    if (c.packed_right.empty() || !c.copied_right.empty()) return no_loop;
    const int64_t panels = s.most(grid.columns);
    const auto room = static_cast<int64_t>(group_share / share_of_l2(panel_bytes(s, c, shape.columns) / parts, cpu));
    const bool pays = parts > 1 || (room >= panels && s.most(grid.rows) >= least_row_tiles);
    const int64_t fitting = largest_divisor(panels, room);
    const int64_t size = s.choose("panel-group", pays ? fitting : 1, {1, fitting, largest_divisor(panels, room / 2)});
    if (size == 1) return no_loop;
    const ElementId group = grid.columns;
    grid.columns = s.tile(group, size);
    return group;
}

DepthLoops cut_reduction(Schedule& s, const Loops& reduction, int64_t parts) {
    DepthLoops depth{{}, reduction};
    if (parts == 1) return depth;
    while (depth.inner.size() > 1 && s.most(depth.inner.front()) <= parts) {
        parts = pieces(parts, s.most(depth.inner.front()));
        depth.outer.push_back(depth.inner.front());
        depth.inner.erase(depth.inner.begin());
    }
    const int64_t steps = s.most(depth.inner.front()), most = pieces(steps, parts);
    const int64_t even = largest_divisor(steps, most);
    depth.outer =
        chain({depth.outer, {s.tile(depth.inner.front(), std::max<int64_t>(2 * even > most ? even : most, 2))}});
    return depth;
}

RegisterTile sum_in_parts(Schedule& s, Loops& tiles, TileLoops tile, const DepthLoops& depth, int64_t lanes) {
    const auto [clear, update, finish] =
        hoist_over(s, chain({tiles, {tile.row, tile.column}}), chain({depth.outer, depth.inner}));
    for (const Loops& nest : {clear, finish}) s.attempt(VectorizeTransform{nest.back(), lanes});
    tiles.assign(update.begin(), update.end() - 2);
    s.reorder(chain({tiles, depth.inner}));

    const Access sums = s.loop(update.back()).body.back().as<Accumulate>()->accumulators.front();
    const auto [in, out] = s.apply(LocalStorage{depth.inner.front(), sums.buffer, same_order(sums.indices.size())});
    const auto loops_of = [&](ElementId copy) { return TileLoops{copy, s.nest(copy, LoopKind::Map).back()}; };
    return {loops_of(in), {update.end()[-2], update.back()}, loops_of(out)};
}

}  // namespace Mln
