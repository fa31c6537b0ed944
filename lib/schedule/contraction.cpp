#include "schedule/contraction.hpp"

#include <algorithm>

#include "schedule/panels.hpp"

namespace Mln {
namespace {

/// Outside a reduction, a group of columns is worth a loop of its own if it fills vectors.
constexpr int64_t least_block = 16;
constexpr int64_t most_prefetches = 4;

bool follows(const Schedule& s, const Access& access, ElementId loop) {
    return std::ranges::any_of(access.indices, [&](const Index& index) { return index.uses(s.loop(loop).variable); });
}

/// Only the step's own reads say which axis the columns are. One at a position that is data could be anywhere.
bool may_copy(const Schedule& s, const Contraction& c, const Occurrence& read) {
    const auto is_lookup = [](const Statement& each) { return each.as<LetIndex>() != nullptr; };
    return read.statement->id == c.step && std::ranges::count(c.copied_right, read.access->buffer) == 0 &&
           std::ranges::none_of(s.loop(c.reduction.back()).body, is_lookup);
}

/// Gives `right` a compact copy, with the axis of the columns last, that all the iterations of `around` share.
void copy_right(Schedule& s, const Contraction& c, ElementId around, int64_t lanes) {
    for (const std::string& buffer : c.copied_right) {
        const Site step = locate(s.kernel(), c.step);
        const std::vector<Occurrence> reads = occurrences(step.alone(), step.scope, buffer);
        // A buffer that is read twice is listed twice, and has its copy by now.
        if (reads.empty()) continue;
        const Shape subscripts = reads.front().access->indices;
        std::vector<int64_t> layout;
        for (const bool last : {false, true})
            for (int64_t axis = 0; axis < std::ssize(subscripts); ++axis)
                if (subscripts[axis].uses(s.loop(c.column).variable) == last) layout.push_back(axis);
        if (!s.allows(LocalStorage{around, buffer, layout})) continue;
        const Loops copy = s.nest(s.apply(LocalStorage{around, buffer, layout}).in, LoopKind::Map);
        if (!copy.empty()) s.attempt(VectorizeTransform{copy.back(), lanes});
    }
}

/// Weights come from far away, and the first row tile to want a panel would wait for all of it. So all the passes over
/// one panel fetch the next between them, a little in each of the reduction's `steps`.
void prefetch_next_panel(Schedule& s, const std::string& buffer, const Grid& grid, const Loops& steps) {
    if (grid.columns == no_loop || grid.rows == no_loop || steps.empty()) return;
    const Site site = locate(s.kernel(), steps.back());
    const Index panel = s.stride(occurrences(site.alone(), site.scope, buffer).front(), grid.columns).value_or(0);
    const int64_t line = cache_line_bytes * 8 / bits_of(site.scope.buffers.at(buffer)->dtype);
    Shape at, extents, most;
    for (const ElementId loop : chain({{grid.sharing, grid.rows}, steps})) {
        at.push_back(s.variable(loop));
        most.emplace_back(s.most(loop));
        extents.push_back(2 * s.least(loop) > s.most(loop) ? most.back() : s.extent(loop));
    }
    const Index progress = linearize(at, dense_strides(extents)) * ceil_div(panel, product(extents));
    const Index next = (s.variable(grid.columns) + 1) * panel + progress;
    for (int64_t i = std::min(ceil_div(panel, product(most) * line).evaluate({}), most_prefetches); i-- > 0;)
        s.apply(SoftwarePrefetch{steps.back(), buffer, next + i * line});
}

/// The n of a subscript's term `variable / n`, if it has one.
std::optional<int64_t> divisor_of(const std::string& variable, const Index& subscript) {
    for (const Index::Term& term : subscript.terms())
        for (const AtomRef& factor : term.factors)
            if (factor->kind == Atom::Kind::Quotient && factor->left.is_variable(variable))
                return factor->right.constant();
    return std::nullopt;
}

}  // namespace

bool is_decoded(const Expr& factor) {
    if (factor.op == Op::Cast) return is_decoded(factor.operands[0]);
    return factor.op > Op::Bitcast;
}

ElementId split_groups(Schedule& s, ElementId stage) {
    const Loops maps = s.nest(stage, LoopKind::Map);
    if (maps.empty()) return stage;
    const ElementId column = maps.back();
    for (const Occurrence& read : s.accesses(column)) {
        if (read.use != Use::Read) continue;
        const int64_t least_width = read.statement->as<Accumulate>() ? 1 : least_block;
        for (const Index& subscript : read.access->indices) {
            const std::optional<int64_t> width = divisor_of(s.loop(column).variable, subscript);
            if (!width || *width < least_width || s.extent(column) % *width != 0 ||
                !s.allows(LoopTiling{column, *width}))
                continue;
            const ElementId groups = s.apply(LoopTiling{column, *width});
            return column == stage ? groups : stage;
        }
    }
    return stage;
}

std::vector<Occurrence> right_reads(const Schedule& s, const Contraction& c) {
    std::vector<Occurrence> reads = s.accesses(c.reduction.front());
    std::erase_if(reads,
                  [&](const Occurrence& read) { return read.use != Use::Read || !follows(s, *read.access, c.column); });
    return reads;
}

std::optional<Contraction> match_contraction_loops(const Schedule& s, ElementId stage) {
    Loops maps = s.nest(stage, LoopKind::Map);
    if (maps.empty()) return std::nullopt;
    Contraction c{.column = maps.back()};
    maps.pop_back();
    const Block& body = s.loop(c.column).body;
    const auto is_loop = [](const Statement& each) { return each.as<Loop>() != nullptr; };
    const auto reduce = std::ranges::find_if(body, is_loop);
    if (std::ranges::count_if(body, is_loop) != 1 || reduce + 1 == body.end()) return std::nullopt;
    c.reduction = s.nest(reduce->id, LoopKind::Reduce);
    if (c.reduction.empty() || !s.allows(LoopDistribute{c.column, reduce->id})) return std::nullopt;
    const auto is_empty = [&](ElementId loop) { return s.most(loop) < 1; };
    if (std::ranges::any_of(chain({maps, {c.column}, c.reduction}), is_empty)) return std::nullopt;
    const Statement& step = s.loop(c.reduction.back()).body.back();
    if (!step.as<Accumulate>()) return std::nullopt;
    c.step = step.id;
    c.dtype = step.as<Accumulate>()->values.front().dtype;

    for (const Occurrence& read : s.accesses(reduce->id))
        if (read.use == Use::Read && !follows(s, *read.access, c.column)) c.left.push_back(read.access->buffer);
    const std::vector<Occurrence> right = right_reads(s, c);
    for (const ElementId map : maps) {
        const auto moves = [&](const Occurrence& read) { return follows(s, *read.access, map); };
        (std::ranges::any_of(right, moves) ? c.batch : c.rows).push_back(map);
    }
    return c;
}

std::optional<Contraction> match_contraction(const Schedule& s, ElementId stage) {
    std::optional<Contraction> loops = match_contraction_loops(s, stage);
    if (!loops) return std::nullopt;
    Contraction c = *std::move(loops);
    for (const Occurrence& read : right_reads(s, c)) {
        const std::string& buffer = read.access->buffer;
        const bool in_a_row = s.stride(read, c.column) == 1;
        if (s.allows(PackConstant{c.step, buffer}))
            c.packed_right.push_back(buffer);
        else if (c.rows.empty() && !in_a_row)
            return std::nullopt;
        else if (!c.rows.empty() && may_copy(s, c, read) &&
                 !(in_a_row && s.stride(read, c.reduction.back()) == s.extent(c.column)))
            c.copied_right.push_back(buffer);
    }
    return c;
}

Loops schedule_contraction(Schedule& s, const Contraction& c, const CpuTraits& cpu, std::optional<ElementId> reuse) {
    const int64_t lanes = std::max<int64_t>(cpu.lanes(c.dtype), 2);
    s.reorder(chain({c.batch, c.rows}));
    const ElementId row = s.collapse(c.rows);
    if (reuse) copy_right(s, c, chain({{*reuse, row, c.column}}).front(), lanes);

    int64_t depth = 1;
    for (const ElementId loop : c.reduction) depth *= s.most(loop);
    const TileShape shape = best_tile({s.most(row), s.most(c.column)}, depth, lanes, cpu);
    Grid grid{s.tile(row, shape.rows), s.tile(c.column, shape.columns)};
    grid.outer = chain({{grid.columns}});
    if (!reuse) block_rows(s, c, shape, grid, cpu);
    s.reorder(chain({grid.outer, {grid.rows, row, c.column}}));
    if (!reuse) copy_right(s, c, chain({{grid.rows, row, c.column}}).front(), lanes);

    const RegisterTile tile = hoist_reduction(s, {row, c.column}, c.reduction);
    const Loops steps = unroll_reduction(s, c.reduction);
    for (const std::string& buffer : c.packed_right)
        if (s.attempt(PackConstant{c.step, buffer})) prefetch_next_panel(s, buffer, grid, steps);
    for (const TileLoops& loops : {tile.clear, tile.update, tile.finish}) {
        s.unroll(loops.row);
        s.attempt(VectorizeTransform{loops.column, lanes});
    }
    // Whole tiles get code without tests or masks.
    s.attempt(LoopPeeling{grid.rows, row});
    s.attempt(LoopPeeling{grid.rows != no_loop ? grid.rows : grid.columns, c.column});
    return chain({c.batch, grid.outer});
}

}  // namespace Mln
