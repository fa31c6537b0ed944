#include "schedule/contraction.hpp"

#include <algorithm>
#include <cstdlib>

#include "schedule/tile_shape.hpp"

namespace Mln {
namespace {

int64_t knob(const char* name, int64_t value) {
    const char* text = std::getenv(name);
    return text ? std::atoll(text) : value;
}

/// Enough pieces of work for threads to even out.
constexpr int64_t enough_tasks = 16;
/// Short reduction loops are written out up to this many steps, and long ones in groups of at most `group_steps`.
constexpr int64_t most_steps = 24;
constexpr int64_t group_steps = 4;

bool follows(const Schedule& s, const Access& access, ElementId loop) {
    return std::ranges::any_of(access.indices, [&](const Index& index) { return index.uses(s.loop(loop).variable); });
}

/// The loops over a tile's rows and columns, in one of the three nests that clear, update and finish it.
struct TileLoops {
    ElementId row, column;
};

struct RegisterTile {
    TileLoops clear, update, finish;
};

/// Turns the scalar accumulator into a block, and moves the reduction around the loops over that block.
RegisterTile hoist_reduction(Schedule& s, const Contraction& c, ElementId row) {
    RegisterTile tile{{row, c.column}};
    tile.update.column = s.distribute(c.column, c.reduction.front());
    tile.finish.column = s.distribute(tile.update.column, c.epilogue);
    tile.update.row = s.distribute(row, tile.update.column);
    tile.finish.row = s.distribute(tile.update.row, tile.finish.column);
    s.reorder(chain({c.reduction, {tile.update.row, tile.update.column}}));
    return tile;
}

/// Gives the reduction's loops that remain loops.
Loops unroll_reduction(Schedule& s, Loops loops) {
    int64_t steps = 1;
    while (!loops.empty() && s.extent(loops.back()).constant() && steps * s.most(loops.back()) <= most_steps) {
        steps *= s.most(loops.back());
        s.unroll(loops.back());
        loops.pop_back();
    }
    for (int64_t group = knob("K_UNROLL", group_steps); steps == 1 && !loops.empty() && group > 1; --group) {
        const ElementId inner = loops.back();
        if (s.extent(inner) % group != 0) continue;
        loops.back() = s.apply(LoopTiling{inner, group});
        s.unroll(inner);
        break;
    }
    return loops;
}

int64_t bytes_in(const Schedule& s, const Contraction& c, std::span<const std::string> buffers) {
    const Scope scope = locate(s.kernel(), c.step).scope;
    int64_t bytes = 0;
    for (const std::string& name : buffers)
        bytes += scope.ranges.upper_bound(bytes_of(c.dtype, scope.buffers.at(name)->shape)).value_or(0);
    return bytes;
}

/// Groups row tiles into blocks whose share of `left` stays in the L2 cache while every column tile passes over it,
/// and into more blocks if threads would otherwise have too few pieces.
ElementId block_rows(Schedule& s, const Contraction& c, ElementId rows, ElementId columns, const CpuTraits& cpu) {
    int64_t batches = 1, tasks = s.least(columns);
    for (const ElementId loop : c.batch) batches *= s.most(loop), tasks *= s.least(loop);
    const int64_t for_cache =
        bytes_in(s, c, c.left) / std::max<int64_t>(batches, 1) / (cpu.l2_bytes * knob("K_L2", 50) / 100) + 1;
    const int64_t blocks = std::max(for_cache, (knob("K_TASKS", enough_tasks) - 1) / std::max<int64_t>(tasks, 1) + 1);
    return s.tile(rows, std::max<int64_t>((s.most(rows) + blocks - 1) / blocks, 2));
}

/// Copies the operand once for all rows, with the axis of the columns last.
void make_contiguous(Schedule& s, const Contraction& c, const std::string& buffer, ElementId around, int64_t lanes) {
    const Site step = locate(s.kernel(), c.step);
    const Shape subscripts = occurrences(step.alone(), step.scope, buffer).front().access->indices;
    std::vector<int64_t> layout;
    for (const bool last : {false, true})
        for (int64_t axis = 0; axis < std::ssize(subscripts); ++axis)
            if (subscripts[axis].uses(s.loop(c.column).variable) == last) layout.push_back(axis);
    if (!s.allows(LocalStorage{around, buffer, layout})) return;
    const Loops copy = s.nest(s.apply(LocalStorage{around, buffer, layout}).in, LoopKind::Map);
    if (!copy.empty()) s.attempt(VectorizeTransform{copy.back(), lanes});
}

/// Weights come from far away, and the first row tile to want a panel would wait for all of it. So all the row tiles
/// of one panel fetch the next between them, a little in each step.
void prefetch_next_panel(Schedule& s, const std::string& buffer, ElementId columns, ElementId rows,
                         const Loops& steps) {
    const Site site = locate(s.kernel(), steps.back());
    const Occurrence read = occurrences(site.alone(), site.scope, buffer).front();
    const Index panel = s.stride(read, columns).value_or(0);
    Shape at, extents;
    for (const ElementId loop : chain({{rows}, steps})) {
        at.push_back(s.variable(loop));
        extents.push_back(s.extent(loop));
    }
    const Index progress = linearize(at, dense_strides(extents)) * ceil_div(panel, product(extents));
    s.apply(SoftwarePrefetch{steps.back(), buffer, (s.variable(columns) + 1) * panel + progress});
}

}  // namespace

std::optional<Contraction> match_contraction(const Schedule& s, ElementId stage) {
    Loops maps = s.nest(stage, LoopKind::Map);
    if (maps.empty()) return std::nullopt;
    Contraction c{.column = maps.back()};
    maps.pop_back();
    const Block& body = s.loop(c.column).body;
    const auto is_loop = [](const Statement& each) { return each.as<Loop>() != nullptr; };
    const auto reduce = std::ranges::find_if(body, is_loop);
    if (std::ranges::count_if(body, is_loop) != 1 || reduce + 1 == body.end()) return std::nullopt;
    c.reduction = s.nest(reduce->id, LoopKind::Reduce);
    c.epilogue = (reduce + 1)->id;
    if (c.reduction.empty() || !s.allows(LoopDistribute{c.column, reduce->id})) return std::nullopt;
    const auto is_empty = [&](ElementId loop) { return s.most(loop) < 1; };
    if (std::ranges::any_of(chain({maps, {c.column}, c.reduction}), is_empty)) return std::nullopt;
    const Statement& step = s.loop(c.reduction.back()).body.back();
    if (!step.as<Accumulate>()) return std::nullopt;
    c.step = step.id;
    c.dtype = step.as<Accumulate>()->values.front().dtype;

    std::vector<Occurrence> right;
    for (const Occurrence& read : s.accesses(reduce->id)) {
        if (read.use != Use::Read) continue;
        if (follows(s, *read.access, c.column))
            right.push_back(read);
        else
            c.left.push_back(read.access->buffer);
    }
    for (const ElementId map : maps) {
        const auto moves = [&](const Occurrence& read) { return follows(s, *read.access, map); };
        (std::ranges::any_of(right, moves) ? c.batch : c.rows).push_back(map);
    }
    for (const Occurrence& read : right) {
        const std::string& buffer = read.access->buffer;
        if (s.allows(PackConstant{c.step, buffer}))
            c.constant_right.push_back(buffer);
        else if (s.stride(read, c.column) != 1)
            c.strided_right.push_back(buffer);
    }
    if (!c.strided_right.empty() && c.rows.empty()) return std::nullopt;
    return c;
}

Loops schedule_contraction(Schedule& s, const Contraction& c, const CpuTraits& cpu, std::optional<ElementId> reuse) {
    const int64_t lanes = std::max<int64_t>(cpu.lanes(c.dtype), 2);
    s.reorder(chain({c.batch, c.rows}));
    const ElementId row = s.collapse(c.rows);
    TileShape shape = best_tile({s.most(row), s.most(c.column)}, lanes, cpu);
    if (s.most(row) > 8) shape = {knob("K_R", shape.rows), knob("K_C", shape.columns)};
    const ElementId rows = s.tile(row, shape.rows);
    const ElementId columns = s.tile(c.column, shape.columns);
    const ElementId blocks = reuse ? no_loop : block_rows(s, c, rows, columns, cpu);
    s.reorder(chain({{blocks, columns, rows, row, c.column}}));
    for (const std::string& buffer : c.strided_right)
        make_contiguous(s, c, buffer, chain({{reuse.value_or(no_loop), rows, row}}).front(), lanes);
    const RegisterTile tile = hoist_reduction(s, c, row);

    const Loops steps = unroll_reduction(s, c.reduction);
    for (const std::string& buffer : c.constant_right) {
        const bool packed = s.attempt(PackConstant{c.step, buffer});
        if (packed && columns != no_loop && rows != no_loop && !steps.empty() && knob("K_PF", 1))
            prefetch_next_panel(s, buffer, columns, rows, steps);
    }
    for (const TileLoops& loops : {tile.clear, tile.update, tile.finish}) {
        s.unroll(loops.row);
        s.attempt(VectorizeTransform{loops.column, lanes});
    }
    // Whole tiles get code without tests or masks.
    const ElementId innermost = rows != no_loop ? rows : columns;
    for (const ElementId ragged : chain({{row, c.column}})) s.attempt(LoopPeeling{innermost, ragged});
    return chain({c.batch, {blocks, columns}});
}

}  // namespace Mln
