#include "schedule/few_columns.hpp"

#include <algorithm>

#include "loop/transformations/partial_results.hpp"
#include "schedule/panels.hpp"

namespace Mln {
namespace {

/// Each row of a tile needs an address, and this many sums hide the latency of their multiply-adds.
constexpr int64_t most_rows = 8;
/// Adding up the lanes of one result takes as long as this many multiply-adds, and a term beyond the last vector two.
constexpr int64_t finishing_products = 10, scalar_products = 2;

/// map outer, row, column { sum = 0; reduce taps, run { sum += image[row, taps, run] * filter[column, taps, run] } ...
/// }
struct FewColumns {
    Loops outer;
    ElementId row = no_loop, column = no_loop;
    Loops taps;
    Loops run;  ///< The innermost loops of the reduction, through which both factors go on in memory.
};

int64_t iterations(const Schedule& s, const Loops& loops) {
    int64_t count = 1;
    for (const ElementId loop : loops) count *= s.most(loop);
    return count;
}

/// The image and then the filter, if the step adds products of just those.
std::vector<Occurrence> factors_of(const Schedule& s, const Contraction& c) {
    const Accumulate& step = *s.statement(c.step).as<Accumulate>();
    const Expr& term = step.values.front();
    const auto is_load = [](const Expr& factor) { return factor.op == Op::Load; };
    if (simple_op(step.combiner) != Op::Add || term.op != Op::Mul || !std::ranges::all_of(term.operands, is_load))
        return {};
    std::vector<Occurrence> reads = s.accesses(c.step);
    std::erase_if(reads, [](const Occurrence& access) { return access.use != Use::Read; });
    const auto is_constant = [](const Occurrence& read) {
        return read.scope.buffers.at(read.access->buffer)->role == Role::Constant;
    };
    std::ranges::sort(reads, {}, is_constant);
    return reads.size() == 2 && !is_constant(reads[0]) && is_constant(reads[1]) ? reads : std::vector<Occurrence>{};
}

std::optional<FewColumns> match_few_columns(const Schedule& s, ElementId stage) {
    const std::optional<Contraction> c = match_contraction_loops(s, stage);
    if (!c || c->dtype != DType::Float32 || s.kernel().exact || s.loop(c->reduction.back()).body.size() != 1)
        return std::nullopt;
    const std::vector<Occurrence> factors = factors_of(s, *c);
    if (factors.empty()) return std::nullopt;

    FewColumns found{.outer = s.nest(stage, LoopKind::Map), .taps = c->reduction};
    const auto take_last = [](Loops& loops) {
        const ElementId last = loops.back();
        loops.pop_back();
        return last;
    };
    if (s.stride(factors[0], c->column) == 0) found.column = take_last(found.outer);
    if (found.outer.empty() || s.stride(factors[1], found.outer.back()) != 0 || !s.extent(found.column).constant())
        return std::nullopt;
    found.row = take_last(found.outer);
    // Neighbouring results of one filter over one channel read neighbouring elements, so they make vectors as they are.
    if (found.column == no_loop && s.stride(factors[0], found.row) == 1) return std::nullopt;

    const auto is_fixed = [&](ElementId loop) { return s.extent(loop).constant().has_value(); };
    if (!std::ranges::all_of(found.taps, is_fixed)) return std::nullopt;
    const auto goes_on = [&](const Occurrence& read) {
        return s.stride(read, found.taps.back()) == iterations(s, found.run);
    };
    while (!found.taps.empty() && std::ranges::all_of(factors, goes_on))
        found.run.insert(found.run.begin(), take_last(found.taps));
    return found;
}

/// Against one multiply-add for each term, with the columns in a part of a vector. It must save a quarter.
bool pays(const Schedule& s, const FewColumns& loops, int64_t lanes) {
    const int64_t columns = s.most(loops.column), taps = iterations(s, loops.taps), run = iterations(s, loops.run);
    const int64_t products = taps * (run / lanes + run % lanes * scalar_products) + finishing_products;
    return taps * (run / lanes) > 1 && columns < lanes && 4 * columns * products < 3 * taps * run;
}

/// The loops of one result's sum, once its whole vectors have a partial sum in each lane.
struct LaneSums {
    ElementId lane;  ///< A map, around `terms`.
    Loops terms;
    ElementId total;  ///< Adds up the lanes.
};

LaneSums split_into_lanes(Schedule& s, const FewColumns& loops, int64_t lanes) {
    const ElementId lane = s.collapse(loops.run);
    s.reorder(chain({{lane}, loops.taps}));
    if (const int64_t left = s.most(lane) % lanes; left != 0)
        unroll_reduction(s, s.nest(s.apply(LoopSplit{lane, s.most(lane) - left}), LoopKind::Reduce));
    const Loops terms = chain({loops.taps, {s.tile(lane, lanes)}});
    s.reorder(chain({{lane}, terms}));
    return {lane, terms, s.apply(PartialResults{lane})};
}

/// Moves `child` and what follows it out of the tile's loops, into loops of their own, and gives those.
Loops distribute_tile(Schedule& s, const Loops& tile, ElementId child) {
    Loops second(tile.size());
    for (size_t depth = tile.size(); depth-- > 0;) child = second[depth] = s.distribute(tile[depth], child);
    return second;
}

void sum_in_registers(Schedule& s, const Loops& tile, const LaneSums& sums, int64_t lanes) {
    for (const Loops& loops : hoist_over(s, chain({tile, {sums.lane}}), sums.terms)) {
        for (const ElementId loop : std::span(loops).first(tile.size())) s.unroll(loop);
        s.apply(VectorizeTransform{loops.back(), lanes});
    }
    unroll_reduction(s, sums.terms);
}

/// The epilogue gets loops of its own, so that it too runs on vectors.
void finish_tile(Schedule& s, const Loops& tile, const LaneSums& sums, int64_t lanes) {
    const Block& body = s.loop(tile.back()).body;
    const auto epilogue = std::ranges::find(body, loops_in(body).back(), &Statement::id) + 1;
    s.attempt(VectorizeTransform{distribute_tile(s, tile, epilogue->id).back(), lanes});
    s.apply(VectorizeTransform{sums.total, lanes});
}

}  // namespace

std::optional<Loops> schedule_few_columns(Schedule& s, ElementId stage, const CpuTraits& cpu) {
    const int64_t lanes = cpu.lanes(DType::Float32);
    const std::optional<FewColumns> loops = match_few_columns(s, stage);
    if (!loops || lanes < 2 || !pays(s, *loops, lanes)) return std::nullopt;

    // Each column takes a register for its filter, and one for each row.
    const int64_t rows = std::clamp<int64_t>((cpu.vector_registers - 1) / s.most(loops->column) - 1, 1, most_rows);
    const ElementId row_tiles = rows > 1 ? s.tile(loops->row, rows) : loops->row;
    const Loops tile = chain({{rows > 1 ? loops->row : no_loop, loops->column}});
    const LaneSums sums = split_into_lanes(s, *loops, lanes);
    const Loops summing = distribute_tile(s, tile, sums.lane), finishing = distribute_tile(s, summing, sums.total);
    sum_in_registers(s, summing, sums, lanes);
    finish_tile(s, finishing, sums, lanes);
    if (rows > 1 && row_tiles != no_loop) s.attempt(LoopPeeling{row_tiles, loops->row});
    return chain({loops->outer, {row_tiles}});
}

}  // namespace Mln
