#include "loop/band_cost.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace Mln {
namespace {

/// Two multiply-adds start in a cycle, and an epilogue takes as long as a few terms.
constexpr double terms_per_cycle = 2, epilogue_terms = 4;
/// What arrives in a cycle from the second cache, and what goes out beyond it and comes back.
constexpr double near_bytes_per_cycle = 64, far_bytes_per_cycle = 10;
/// Starting a layer's loops, and a last register tile that is not full.
constexpr double start_cycles = 100, wasted_positions = 2;
/// Even a layer that fits the cache costs this much of that, as its lines pass from one core to another.
constexpr double least_missed_share = 0.7;
/// Up to this share of a cache, nothing is pushed out of it. At twice its size, everything is.
constexpr double safe_share = 0.5, lost_share = 2;

double real(int64_t number) {
    return static_cast<double>(number);
}

double position_cycles(const BandedLayer& layer, BandCpu cpu) {
    return real(layer.position_bytes) / real(cpu.vector_bytes) * (real(layer.terms) + epilogue_terms) / terms_per_cycle;
}

double missed_share(double bytes, BandCpu cpu) {
    return std::clamp((bytes / real(cpu.l2_bytes) - safe_share) / (lost_share - safe_share), 0.0, 1.0);
}

/// Two threads are common, and eight less so.
double idle_share(double bands, double band_share) {
    const auto idle = [&](double threads) { return std::ceil(bands / threads) * threads * band_share - 1; };
    return 0.2 * idle(2) + 0.01 * idle(8);
}

double cycles_in_bands(std::span<const BandedLayer> chain, int64_t band_rows, int64_t images, BandCpu cpu) {
    const double bands = std::ceil(real(chain.back().rows) / real(band_rows));
    double work = 0, extra = 0, footprint = 0, traffic = 0;
    int64_t rows = band_rows, own_rows = band_rows;
    for (size_t i = chain.size(); i-- > 0;) {
        const BandedLayer& layer = chain[i];
        const double row_cycles = position_cycles(layer, cpu) * real(layer.row_length);
        work += row_cycles * real(layer.rows);
        extra += (bands - 1) * real(std::max<int64_t>(rows - own_rows, 0)) * row_cycles;
        extra += bands * (start_cycles + wasted_positions * position_cycles(layer, cpu) +
                          real(layer.weight_bytes + (layer.reach - 1) * layer.row_bytes()) / near_bytes_per_cycle);
        footprint += real(std::min(rows, layer.rows) * layer.row_bytes() + layer.weight_bytes);
        traffic += (bands - 1) * real(layer.weight_bytes);
        if (i + 1 < chain.size()) traffic += real(layer.rows) * real(layer.row_bytes());
        rows = (rows - 1) * layer.stride + layer.reach;
        own_rows *= layer.stride;
    }
    const double idle = idle_share(bands * real(images), real(band_rows) / real(chain.back().rows) / real(images));
    return real(images) * (extra + work * idle + traffic * missed_share(footprint, cpu) / far_bytes_per_cycle);
}

}  // namespace

Bands best_bands(std::span<const BandedLayer> chain, int64_t images, BandCpu cpu) {
    const int64_t height = std::max<int64_t>(chain.back().rows, 1);
    Bands best{height, std::numeric_limits<double>::infinity()};
    for (int64_t rows = 1; rows <= height; rows += 1 + rows / 64)
        if (const double cycles = cycles_in_bands(chain, rows, images, cpu); cycles < best.cycles)
            best = {rows, cycles};
    return best;
}

// What the two kernels read and write besides passes through the cache too.
double cycles_through_memory(const BandedLayer& layer, int64_t images, BandCpu cpu) {
    const double bytes = real(images) * real(layer.rows) * real(layer.row_bytes());
    return bytes * std::max(missed_share(2 * bytes, cpu), least_missed_share) / far_bytes_per_cycle;
}

int64_t typical_value(const Index& extent, std::span<const Dimension> dimensions) {
    std::map<std::string, int64_t> values;
    for (const Dimension& each : dimensions) values[each.name] = std::max({each.min, each.max / 4, int64_t{1}});
    return std::max<int64_t>(extent.evaluate(values), 1);
}

}  // namespace Mln
