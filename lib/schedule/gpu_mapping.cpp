#include "schedule/gpu_mapping.hpp"

#include <algorithm>
#include <bit>

#include "loop/gpu_transformations.hpp"
#include "loop/launch.hpp"

namespace Mln {
namespace {

constexpr int64_t usual_block = 128;
/// About as many as keep a large GPU busy. With fewer, wide accesses cost more in threads than they save.
constexpr int64_t enough_threads = 1 << 17;
/// A reduction is shared from this length on if threads then read neighbours, and from the second if they do not.
constexpr int64_t least_shared_row = 24, least_shared_column = 128;
constexpr int64_t most_threads_on_row = 512, threads_on_column = 16;
/// The loads that one thread of a reduction has under way at once.
constexpr int64_t loads_in_flight = 4;
constexpr int64_t most_unrolled_taps = 27;

int64_t iterations(const Schedule& s, const Loops& loops) {
    int64_t count = 1;
    for (const ElementId loop : loops)
        count = std::min<int64_t>(count * std::min<int64_t>(s.most(loop), INT32_MAX), INT32_MAX);
    return count;
}

/// The lanes of a 16-byte vector that divides the loop, if all its accesses lie in a row and nothing else varies.
int64_t lanes_for(const Schedule& s, ElementId loop) {
    bool plain = true;
    const auto varies = [&](const Index& index) { return index.uses(s.loop(loop).variable); };
    walk(s.loop(loop).body, [&](const Statement& statement) {
        plain = plain && !statement.as<If>();
        for_each_expr(statement,
                      [&](const Expr& expr) { plain = plain && std::ranges::none_of(expr.indices, varies); });
    });
    int64_t lanes = 8;
    for (const Occurrence& access : s.accesses(loop)) {
        const std::optional<Index> stride = s.stride(access, loop);
        plain = plain && (stride == 0 || stride == 1);
        if (stride == 1)
            lanes = std::min(lanes,
                             widest_access_bytes * 8 / bits_of(access.scope.buffers.at(access.access->buffer)->dtype));
    }
    while (lanes > 1 && s.extent(loop) % lanes != 0) lanes /= 2;
    return plain && lanes > 1 && s.allows(VectorizeTransform{loop, lanes}) ? lanes : 1;
}

/// Gives the loop over vectors, which is the loop itself if it has none.
ElementId vectorize(Schedule& s, ElementId loop) {
    const int64_t lanes = lanes_for(s, loop);
    if (lanes == 1 || !s.allows(LoopTiling{loop, lanes})) return loop;
    const ElementId vectors = s.apply(LoopTiling{loop, lanes});
    s.attempt(VectorizeTransform{loop, lanes});
    return vectors;
}

/// Whether the largest buffer that a loop moves through lies along it.
bool reads_in_a_row(const Schedule& s, ElementId loop) {
    std::pair<int64_t, bool> largest{0, true};
    for (const Occurrence& access : s.accesses(loop)) {
        if (s.stride(access, loop) == 0) continue;
        const Shape& shape = access.scope.buffers.at(access.access->buffer)->shape;
        largest = std::max(largest,
                           {access.scope.ranges.upper_bound(product(shape)).value_or(0), s.stride(access, loop) == 1});
    }
    return largest.second;
}

/// The nest of the longest reduction directly inside a loop.
Loops longest_reduction(const Schedule& s, ElementId loop) {
    Loops longest;
    for (const ElementId inner : loops_in(s.loop(loop).body))
        if (const Loops nest = s.nest(inner, LoopKind::Reduce); iterations(s, nest) > iterations(s, longest))
            longest = nest;
    return longest;
}

/// Rows share a block if each has a single warp. Long rows get more, as far as there are threads to spare.
void share_rows(Schedule& s, const Loops& maps, int64_t length) {
    const int64_t useful = std::min(length / (4 * loads_in_flight), enough_threads * 2 / iterations(s, maps));
    const auto threads =
        static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp(useful, warp_size, most_threads_on_row)));
    const Loops inner = loops_in(s.loop(maps.back()).body);
    const ElementId rows = join_maps(s, maps);
    const ElementId blocks = threads == warp_size ? s.tile(rows, usual_block / warp_size) : no_loop;
    s.attempt(OffloadTransform{blocks != no_loop ? blocks : rows});
    if (blocks != no_loop) s.attempt(GPUOffloadNestedLoop{rows, "thread_y", usual_block / warp_size});
    for (const ElementId loop : inner) spread_along_x(s, loop, threads);
}

/// Neighbouring threads take neighbouring results, and the rows of the block share the reduction.
void share_columns(Schedule& s, const Loops& maps, const Loops& reduction) {
    const ElementId results = join_maps(s, maps);
    s.attempt(GPUConditionPropagation{results, warp_size});
    s.attempt(OffloadTransform{results, warp_size});
    s.attempt(GPUOffloadNestedLoop{join_maps(s, reduction), "thread_y", threads_on_column});
}

}  // namespace

ElementId join_maps(Schedule& s, Loops maps) {
    while (maps.size() > 1 && !s.allows(MapCollapse{maps.front(), std::ssize(maps)})) maps.pop_back();
    return s.collapse(maps);
}

void map_to_threads(Schedule& s, const Loops& maps) {
    const ElementId all = join_maps(s, maps);
    const int64_t threads = std::clamp<int64_t>(round_up(s.most(all), warp_size).evaluate({}), warp_size, usual_block);
    if (!s.attempt(OffloadTransform{all, threads})) s.attempt(GPUOffloadNestedLoop{all, "thread_x", usual_block});
}

void map_elementwise(Schedule& s, Loops maps) {
    if (iterations(s, maps) >= enough_threads) maps.back() = vectorize(s, maps.back());
    map_to_threads(s, maps);
}

void map_reductions(Schedule& s, const Loops& maps) {
    const Loops reduction = longest_reduction(s, maps.back());
    const int64_t length = iterations(s, reduction);
    const bool may_share =
        !reduction.empty() && s.allows(GPUOffloadNestedLoop{reduction.front(), "thread_x", warp_size});
    if (may_share && s.most(reduction.back()) >= least_shared_row && reads_in_a_row(s, reduction.back()))
        return share_rows(s, maps, length);
    if (may_share && length >= least_shared_column && iterations(s, maps) < enough_threads / 2) {
        const bool has_columns = iterations(s, maps) >= warp_size / 2 && loops_in(s.loop(maps.back()).body).size() == 1;
        return has_columns ? share_columns(s, maps, reduction) : share_rows(s, maps, length);
    }
    if (length <= most_unrolled_taps)
        for (const ElementId loop : reduction) s.attempt(UnrollTransform{loop});
    map_to_threads(s, maps);
}

bool spread_along_x(Schedule& s, ElementId loop, int64_t threads) {
    if (!s.allows(GPUOffloadNestedLoop{loop, "thread_x", threads})) return false;
    const LoopKind kind = s.loop(loop).kind;
    loop = join_maps(s, s.nest(loop, kind));
    if (s.most(loop) >= 2 * threads) loop = vectorize(s, loop);
    // reduce t thread_x { reduce { reduce unroll { ... } } }, so that loads are issued before the first is needed.
    if (const int64_t length = s.extent(loop).constant().value_or(0); length > threads && length % threads == 0) {
        const ElementId rounds = s.apply(LoopTiling{loop, threads});
        s.reorder({loop, rounds});
        if (s.most(rounds) % loads_in_flight == 0) s.tile(rounds, loads_in_flight);
        if (s.most(rounds) < 2 * loads_in_flight) s.unroll(rounds);
    }
    return s.attempt(GPUOffloadNestedLoop{loop, "thread_x", threads});
}

}  // namespace Mln
