#include "schedule/gpu_mapping.hpp"

#include <algorithm>
#include <bit>

#include "loop/gpu_transformations.hpp"
#include "loop/launch.hpp"
#include "loop/transformations/split_reduction.hpp"
#include "schedule/gpu_tile_shape.hpp"

namespace Mln {
namespace {

constexpr int64_t usual_block = 128;
/// About as many as keep a large GPU busy. With fewer, wide accesses cost more in threads than they save.
constexpr int64_t enough_threads = 1 << 17;
/// A reduction is shared from this length on if threads then read neighbours. If they do not, it takes the second, or
/// very few results.
constexpr int64_t least_shared_row = 24, least_shared_column = 128;
constexpr int64_t most_threads_on_row = 512, threads_on_column = 16;
/// The loads that one thread of a reduction has under way at once.
constexpr int64_t loads_in_flight = 4;
constexpr int64_t most_unrolled_taps = 27;
/// A reduction of the first length is worth a second launch, whose blocks take pieces of the second.
constexpr int64_t least_split_length = 1 << 16, piece_for_block = 1 << 13;
/// So are columns with this many elements in all. Each thread then goes down a few of them for a piece of these
/// lengths.
constexpr int64_t least_split_matrix = 1 << 22, least_piece_for_thread = 32, most_piece_for_thread = 256;

int64_t power_of_two(int64_t wish, int64_t least, int64_t most) {
    return static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp(wish, least, most)));
}

/// The lanes of a 16-byte vector that divides the loop, if all accesses in `part` of it lie in a row and nothing else
/// varies there.
int64_t lanes_for(const Schedule& s, ElementId loop, ElementId part) {
    bool plain = true;
    const auto varies = [&](const Index& index) { return index.uses(s.loop(loop).variable); };
    walk(s.loop(part).body, [&](const Statement& statement) {
        plain = plain && !statement.as<If>();
        for_each_expr(statement,
                      [&](const Expr& expr) { plain = plain && std::ranges::none_of(expr.indices, varies); });
    });
    int64_t lanes = 8;
    for (const Occurrence& access : s.accesses(part)) {
        const std::optional<Index> stride = s.stride(access, loop);
        plain = plain && (stride == 0 || stride == 1);
        if (stride == 1)
            lanes = std::min(lanes,
                             widest_access_bytes * 8 / bits_of(access.scope.buffers.at(access.access->buffer)->dtype));
    }
    while (lanes > 1 && s.extent(loop) % lanes != 0) lanes /= 2;
    return plain ? lanes : 1;
}

/// Gives the loop over vectors, which is the loop itself if it has none.
ElementId vectorize(Schedule& s, ElementId loop) {
    const int64_t lanes = lanes_for(s, loop, loop);
    if (lanes == 1 || !s.allows(VectorizeTransform{loop, lanes}) || !s.allows(LoopTiling{loop, lanes})) return loop;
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
    const int64_t threads = power_of_two(useful, warp_size, most_threads_on_row);
    const Loops inner = loops_in(s.loop(maps.back()).body);
    const ElementId rows = join_maps(s, maps);
    const ElementId blocks = threads == warp_size ? s.tile(rows, usual_block / warp_size) : no_loop;
    s.attempt(OffloadTransform{blocks != no_loop ? blocks : rows});
    if (blocks != no_loop) s.attempt(GPUOffloadNestedLoop{rows, "thread_y", usual_block / warp_size});
    for (const ElementId loop : inner) spread_along_x(s, loop, threads);
}

/// Neighbouring threads take neighbouring results, and the rows of the block share the loops inside.
void share_columns(Schedule& s, ElementId pieces, const Loops& columns) {
    const Loops inner = loops_in(s.loop(columns.back()).body);
    const ElementId results = join_maps(s, columns);
    s.attempt(GPUConditionPropagation{results, warp_size});
    s.attempt(OffloadTransform{join_maps(s, chain({{pieces, s.apply(LoopTiling{results, warp_size})}}))});
    s.attempt(GPUOffloadNestedLoop{results, "thread_x", warp_size});
    for (const ElementId loop : inner)
        s.attempt(GPUOffloadNestedLoop{join_maps(s, s.nest(loop, s.loop(loop).kind)), "thread_y", threads_on_column});
}

/// Gives the maps of the stage that reduces the pieces, if there now is one.
Loops split(Schedule& s, ElementId stage, ElementId reduction, int64_t length) {
    if (!s.allows(SplitReduction{stage, reduction, length})) return {};
    const ElementId terms = join_maps(s, s.nest(reduction, LoopKind::Reduce));
    return s.nest(s.apply(SplitReduction{stage, terms, length}), LoopKind::Map);
}

/// A large matrix that is reduced down its columns: each thread reads 16 bytes of each row in a piece of them. Says
/// whether that is worth having.
bool split_columns(Schedule& s, const Loops& maps, const Loops& reduction) {
    const int64_t lanes = lanes_for(s, maps.back(), reduction.front());
    const int64_t elements = iterations(s, chain({maps, reduction}));
    if (lanes == 1 || s.most(maps.back()) < warp_size || elements < least_split_matrix) return false;
    const int64_t length =
        power_of_two(elements / lanes / enough_threads, least_piece_for_thread, most_piece_for_thread);
    Loops pieces = split(s, maps.front(), reduction.front(), length);
    if (pieces.empty()) return false;
    const ElementId lane = pieces.back(), terms = loops_in(s.loop(lane).body).front();
    pieces.back() = s.apply(LoopTiling{lane, lanes});
    const RegisterTile tile = hoist_reduction(s, {no_loop, lane}, {terms});
    for (const ElementId loop : {tile.clear.column, tile.update.column, tile.finish.column})
        if (!s.attempt(VectorizeTransform{loop, lanes})) s.unroll(loop);
    if (s.extent(terms) == length && s.tile(terms, 2 * loads_in_flight) != no_loop) s.unroll(terms);
    map_to_threads(s, pieces);
    return true;
}

/// For maps whose reductions threads may share. Says whether any is long enough.
bool share_reductions(Schedule& s, const Loops& maps) {
    const Loops reduction = longest_reduction(s, maps.back());
    const int64_t length = iterations(s, reduction), results = iterations(s, maps);
    const bool is_row = s.most(reduction.back()) >= least_shared_row && reads_in_a_row(s, reduction.back());
    const int64_t most_results =
        length >= least_shared_column ? enough_threads / 2 : enough_threads / threads_on_column;
    if (!is_row && (length < 2 * threads_on_column || results >= most_results)) return false;
    // Pieces that differ in length cannot be neighbours in a block.
    const bool has_pieces = bounds(s.loop(maps.front()), s.loop(reduction.front()));
    const Loops columns(maps.begin() + (has_pieces ? 1 : 0), maps.end());
    if (!is_row && iterations(s, columns) >= warp_size / 2)
        share_columns(s, has_pieces ? maps.front() : no_loop, columns);
    else
        share_rows(s, maps, length);
    return true;
}

/// Moves most of the work to a stage before this one, where that makes better use of the GPU.
void split_reductions(Schedule& s, const Loops& maps) {
    const Loops reduction = longest_reduction(s, maps.back());
    const bool is_row = reads_in_a_row(s, reduction.back());
    if (!is_row && iterations(s, reduction) >= least_shared_column && split_columns(s, maps, reduction)) return;
    if (iterations(s, maps) <= few_blocks * (is_row ? 1 : warp_size)) split_if_long(s, maps.front(), reduction.front());
}

}  // namespace

int64_t iterations(const Schedule& s, const Loops& loops) {
    int64_t count = 1;
    for (const ElementId loop : loops)
        count = std::min<int64_t>(count * std::min<int64_t>(s.most(loop), INT32_MAX), INT32_MAX);
    return count;
}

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
    // This asks along z, as the stage may still be in one launch with loops that have another number along x.
    if (const Loops longest = longest_reduction(s, maps.back());
        !longest.empty() && s.allows(GPUOffloadNestedLoop{longest.front(), "thread_z", 1})) {
        split_reductions(s, maps);
        if (share_reductions(s, maps)) return;
    }
    if (const Loops taps = longest_reduction(s, maps.back()); iterations(s, taps) <= most_unrolled_taps)
        for (const ElementId loop : taps) s.attempt(UnrollTransform{loop});
    map_to_threads(s, maps);
}

void map_decoding_rows(Schedule& s, const Loops& maps, const Loops& reduction) {
    constexpr int64_t run = 8;  // Of codes, for one thread. They share their scale, and some their bytes.
    const int64_t length = iterations(s, reduction);
    if (length < 2 * warp_size || !s.allows(GPUOffloadNestedLoop{reduction.front(), "thread_z", 1}))
        return map_reductions(s, maps);
    if (s.extent(reduction.back()) % run == 0 && s.tile(reduction.back(), run) != no_loop) s.unroll(reduction.back());
    share_rows(s, maps, length);
}

void split_if_long(Schedule& s, ElementId stage, ElementId reduction) {
    if (iterations(s, s.nest(reduction, LoopKind::Reduce)) < least_split_length) return;
    if (const Loops pieces = split(s, stage, reduction, piece_for_block); !pieces.empty()) map_reductions(s, pieces);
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
