#include "schedule/tile_shape.hpp"

#include <algorithm>
#include <limits>

#include "schedule/schedule.hpp"

namespace Mln {
namespace {

// Current x86 and Arm cores start two multiply-adds and two vector loads in a cycle, and a result takes four cycles.
constexpr double ports = 2;
constexpr double latency = 4;
/// What a load costs even where the ports could hide it. It makes the tile with more reuse win a tie.
constexpr double load_cycles = 0.1;
/// What arrives in a cycle from beyond the L2 cache.
constexpr double far_bytes = 16;
/// What arrives in a cycle from the L2 cache while rows pass through too. Cores with wider vectors have wider paths.
constexpr double near_vectors = 0.625;
/// Each row needs an address register.
constexpr int64_t most_rows = 8;
constexpr int64_t most_vectors = 8;
/// Rows at fixed distances share an address register, so a search may find a taller tile faster.
constexpr int64_t most_tried_rows = 14;

/// For one step's part of a panel of the right operand. A panel that crowds a cache is read from beyond it.
double fetch_cycles(int64_t vectors, int64_t depth, const CpuTraits& cpu) {
    const int64_t bytes = vectors * cpu.vector_bytes;
    if (depth > cpu.l2_bytes * 3 / 4 / bytes) return static_cast<double>(bytes) / far_bytes;
    return depth > cpu.l1_bytes / bytes ? static_cast<double>(vectors) / near_vectors : 0;
}

/// For one step of the reduction.
double cycles(int64_t rows, int64_t vectors, int64_t depth, const CpuTraits& cpu) {
    if (rows == 0 || vectors == 0) return 0;
    const auto products = static_cast<double>(rows * vectors), loads = static_cast<double>(rows + vectors);
    const double fetch = rows > 1 ? fetch_cycles(vectors, depth, cpu) : 0;
    return std::max({products / ports, loads / ports, latency, fetch}) + loads * load_cycles;
}

/// The accumulators, a row of the right operand unless it is used only once, and elements of the left.
int64_t registers(int64_t rows, int64_t vectors, const CpuTraits& cpu) {
    return rows * vectors + (rows > 1 ? vectors : 1) + (cpu.multiplies_by_lane ? rows : 1);
}

/// The cost of `whole` in pieces of `size`, the last of which may be smaller.
double in_pieces(int64_t whole, int64_t size, const auto& cost) {
    const int64_t full = whole / size;
    return static_cast<double>(full) * cost(size) + cost(whole % size);
}

double cycles_of_whole(TileShape whole, TileShape tile, int64_t depth, int64_t lanes, const CpuTraits& cpu) {
    return in_pieces(whole.rows, tile.rows, [&](int64_t height) {
        return in_pieces(pieces(whole.columns, lanes), pieces(tile.columns, lanes),
                         [&](int64_t width) { return cycles(height, width, depth, cpu); });
    });
}

}  // namespace

TileShape best_tile(TileShape whole, int64_t depth, int64_t lanes, const CpuTraits& cpu) {
    const int64_t all_vectors = (whole.columns + lanes - 1) / lanes;
    TileShape best{2, lanes};
    double fewest = std::numeric_limits<double>::infinity();
    for (int64_t rows = whole.rows > 1 ? 2 : 1; rows <= std::min(most_rows, whole.rows); ++rows) {
        for (int64_t vectors = 1; vectors <= std::min(most_vectors, all_vectors); ++vectors) {
            if (registers(rows, vectors, cpu) > cpu.vector_registers) break;
            const double total = cycles_of_whole(whole, {rows, vectors * lanes}, depth, lanes, cpu);
            if (total < fewest) fewest = total, best = {rows, vectors * lanes};
        }
    }
    return best;
}

TileShape choose_tile(const Schedule& s, TileShape own, TileShape whole, int64_t lanes, const CpuTraits& cpu) {
    std::vector<TileShape> tiles{own};
    for (int64_t rows = whole.rows > 1 ? 2 : 1; rows <= std::min(most_tried_rows, whole.rows); ++rows)
        for (int64_t vectors = 1; vectors <= std::min(most_vectors, pieces(whole.columns, lanes)); ++vectors)
            if (registers(rows, vectors, cpu) <= cpu.vector_registers && TileShape{rows, vectors * lanes} != own)
                tiles.push_back({rows, vectors * lanes});

    const double own_cycles = std::max(cycles_of_whole(whole, own, 1, lanes, cpu), 1.0);
    std::vector<Alternative> alternatives;
    alternatives.reserve(tiles.size());
    for (const TileShape tile : tiles)
        alternatives.push_back({fmt::format("{}x{}", tile.rows, pieces(tile.columns, lanes)),
                                cycles_of_whole(whole, tile, 1, lanes, cpu) / own_cycles});
    return tiles[s.choose_among("tile", std::move(alternatives))];
}

}  // namespace Mln
