#include "schedule/vector_blocks.hpp"

#include <algorithm>
#include <bit>

namespace Mln {
namespace {

/// A block is this many registers of f32.
constexpr int64_t block_vectors = 4;
/// Elements that are further apart along a row do not share a load.
constexpr int64_t most_near_stride = 4;

int64_t floor_power(int64_t number) {
    return static_cast<int64_t>(std::bit_floor<uint64_t>(number));
}

/// Whether every lane of a block takes a path that is known when it is compiled. That rules out guards that follow
/// the loops that are cut into blocks.
bool has_fixed_lanes(const Schedule& s, ElementId inner, const Loops& tiled) {
    const auto varies = [&](const Index& index) {
        return std::ranges::any_of(tiled, [&](ElementId loop) { return index.uses(s.loop(loop).variable); });
    };
    bool fixed = true;
    walk(s.loop(inner).body, [&](const Statement& statement) {
        fixed = fixed && !statement.as<LetIndex>() && !statement.as<If>() && !statement.as<Allocate>();
        for_each_expr(statement, [&](const Expr& expr) {
            fixed = fixed && (expr.op != Op::Guard || std::ranges::none_of(expr.indices, varies));
        });
    });
    return fixed;
}

bool steps_at_most(const Schedule& s, const Occurrence& access, ElementId loop, int64_t most) {
    const std::optional<int64_t> stride = s.stride(access, loop).value_or(most + 1).constant();
    return stride && std::abs(*stride) <= most;
}

/// The same on average, for subscripts that divide the loop's variable, as those of a resize do.
bool advances_at_most(const Schedule& s, const Occurrence& access, ElementId loop, int64_t iterations, int64_t most) {
    const Index address = access.scope.ranges.simplify(
        address_of(*access.scope.buffers.at(access.access->buffer), access.access->indices));
    const Index later = address.substitute({{s.loop(loop).variable, s.variable(loop) + iterations}});
    const std::optional<int64_t> advance = (later - address).constant();
    return advance && std::abs(*advance) <= iterations * most;
}

/// The loop is cut into tiles of `size`, and the lanes of a vector run over two such.
struct Side {
    ElementId loop;
    int64_t size;
};

/// map x { map c in 0..3 { ... } }   =>   map x_tile { map x_c in 0..48 vector { ... } }
std::optional<Loops> make_blocks(Schedule& s, Loops maps, Side row, Side column) {
    const auto is_fixed = [&](Side side) { return s.most(side.loop) > side.size || s.extent(side.loop) == side.size; };
    if (row.size < 2 || column.size < 2 || !is_fixed(row) || !is_fixed(column) ||
        !s.allows(MapCollapse{maps.front(), std::ssize(maps)}))
        return std::nullopt;
    maps.pop_back();
    std::erase(maps, row.loop);
    s.reorder(chain({maps, {row.loop}}));
    const Loops tiles = chain({{s.tile(row.loop, row.size), s.tile(column.loop, column.size)}});
    s.reorder(chain({tiles, {row.loop, column.loop}}));
    // The ragged edges stay plain loops. The whole blocks keep the ids.
    for (const ElementId loop : {row.loop, column.loop})
        if (!tiles.empty()) s.attempt(LoopPeeling{tiles.back(), loop});
    s.attempt(VectorizeTransform{s.collapse({row.loop, column.loop}), floor_power(2 * row.size * column.size - 1)});
    if (tiles.size() < 2) return chain({maps, tiles});
    // Two blocks below each other use up the cache lines that the first of them brings in.
    const Loops around = chain({{s.tile(tiles.front(), 2), tiles.back()}});
    s.reorder(chain({around, {tiles.front()}}));
    return chain({maps, around});
}

std::optional<Loops> join_short_rows(Schedule& s, const Loops& maps, int64_t lanes) {
    const ElementId inner = maps.back(), row = maps.end()[-2];
    const int64_t width = s.extent(inner).constant().value_or(lanes);
    if (width < 1 || 2 * width > lanes || s.most(row) < 1) return std::nullopt;
    const int64_t rows = std::min({lanes, floor_power(block_vectors * lanes / width), s.most(row)});
    const auto is_close = [&](const Occurrence& access) {
        return advances_at_most(s, access, row, rows, access.use == Use::Read ? most_near_stride * width : width);
    };
    if (!has_fixed_lanes(s, inner, {row}) || !std::ranges::all_of(s.accesses(inner), is_close)) return std::nullopt;
    return make_blocks(s, maps, {row, rows}, {inner, width});
}

/// A map along which an operand lies in a row, though it is scattered along the innermost one.
ElementId crossing_map(const Schedule& s, const Loops& maps) {
    for (const Occurrence& access : s.accesses(maps.back())) {
        if (!s.stride(access, maps.back()) || steps_at_most(s, access, maps.back(), 1)) continue;
        for (const ElementId map : std::span(maps).first(maps.size() - 1))
            if (s.stride(access, map) == 1) return map;
    }
    return no_loop;
}

std::optional<Loops> transpose_in_blocks(Schedule& s, const Loops& maps, int64_t lanes) {
    const ElementId inner = maps.back(), row = crossing_map(s, maps);
    if (row == no_loop || s.most(row) < 1 || !has_fixed_lanes(s, inner, {row, inner})) return std::nullopt;
    const int64_t area = block_vectors * lanes, side = area >= 64 ? 8 : 4;
    // Rows that are shorter than a side leave room for more of them.
    const int64_t width = std::clamp<int64_t>(s.most(inner), 1, side);
    const int64_t rows = std::min(width < side ? floor_power(area / width) : side, s.most(row));
    return make_blocks(s, maps, {row, rows}, {inner, std::min(floor_power(area / rows), s.most(inner))});
}

}  // namespace

std::optional<Loops> vectorize_in_blocks(Schedule& s, const Loops& maps, const CpuTraits& cpu) {
    const int64_t lanes = cpu.lanes(DType::Float32);
    if (maps.size() < 2 || lanes < 4 || cpu.is_small) return std::nullopt;
    if (std::optional<Loops> around = join_short_rows(s, maps, lanes)) return around;
    return transpose_in_blocks(s, maps, lanes);
}

}  // namespace Mln
