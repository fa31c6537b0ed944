#include "schedule/bands.hpp"

#include <algorithm>

#include "loop/band_cost.hpp"
#include "schedule/contraction.hpp"
#include "schedule/parallel.hpp"
#include "schedule/sliding_window.hpp"
#include "schedule/stage.hpp"

namespace Mln {
namespace {

/// LLVM keeps the constants of all the epilogues in registers throughout a band, and would rather spill a tile's sums.
constexpr int64_t epilogue_registers = 3;
/// A padded copy that goes in bands has about so many. Each reads all the weights, which must stay in the first cache.
constexpr int64_t padding_bands = 16, most_padding_weight_bytes = 16 << 10;

/// The store of a stage that is one nest of maps.
std::optional<Occurrence> store_of(const Schedule& s, ElementId stage) {
    std::vector<Occurrence> stores = s.accesses(stage);
    std::erase_if(stores, [](const Occurrence& access) { return access.use == Use::Read; });
    if (stores.size() != 1 || stores.front().access->indices.size() < 2) return std::nullopt;
    return stores.front();
}

/// The map that goes through the rows of what a stage fills.
ElementId rows_of(const Schedule& s, ElementId stage) {
    const std::optional<Occurrence> store = store_of(s, stage);
    if (!store) return no_loop;
    const Shape& at = store->access->indices;
    for (const ElementId map : s.nest(stage, LoopKind::Map))
        if (at[band_axis(at.size())] == s.variable(map)) return map;
    return no_loop;
}

/// Says in `layer` how the stage goes through the rows of the stage before it. Fails if anything else reads those, or
/// if a row of the one is not made from a few rows of the other.
bool reads_rows(const Schedule& s, ElementId stage, ElementId before, BandedLayer& layer) {
    const ElementId rows = rows_of(s, stage);
    if (rows == no_loop || rows_of(s, before) == no_loop) return false;
    const std::string buffer = target_of(s, before);
    const Site site = locate(s.kernel(), stage);
    const std::vector<Occurrence> reads = occurrences(site.alone(), site.scope, buffer);
    if (reads.size() != 1 || occurrences(s.kernel().body, Scope(s.kernel()), buffer).size() != 2) return false;
    const Shape& at = reads.front().access->indices;
    if (at.size() != store_of(s, stage)->access->indices.size()) return false;

    const Index& row = at[band_axis(at.size())];
    layer.stride = row.slope(s.loop(rows).variable).value_or(0).constant().value_or(0);
    const std::optional<Interval> taps =
        reads.front().scope.ranges.sweep(row - s.variable(rows) * layer.stride, site.scope.ranges.size());
    layer.reach = taps ? (taps->max - taps->min + 1).constant().value_or(0) : 0;
    return layer.stride > 0 && layer.reach > 0;
}

/// All but how it reads the layer before it.
BandedLayer layer_of(const Schedule& s, ElementId stage) {
    const auto typical = [&](const Index& extent) { return typical_value(extent, s.kernel().dimensions); };
    const Occurrence store = *store_of(s, stage);
    const KernelBuffer& result = *store.scope.buffers.at(store.access->buffer);
    const size_t axis = band_axis(result.shape.size());
    BandedLayer layer{.rows = typical(result.shape[axis]),
                      .row_length = result.shape.size() == 4 ? typical(result.shape[2]) : 1,
                      .position_bytes = typical(bytes_of(result.dtype, std::span(result.shape).last(1)))};
    const std::optional<Contraction> c = match_contraction_loops(s, stage);
    if (!c) return layer;
    for (const ElementId loop : c->reduction) layer.terms *= typical(s.extent(loop));
    for (const Occurrence& read : right_reads(s, *c))
        if (const KernelBuffer& buffer = *read.scope.buffers.at(read.access->buffer); buffer.role == Role::Constant)
            layer.weight_bytes += typical(bytes_of(buffer.dtype, buffer.shape));
    return layer;
}

/// The stages at the end of a kernel of which each feeds the next, first to last.
struct Chain {
    Loops stages;
    std::vector<BandedLayer> layers;
    std::optional<int64_t> band_rows;  ///< If memory decides them, rather than time.
};

/// A padded copy lies beside its source. Where it is larger than the result, it would so set the size of the workspace,
/// and is made band by band if neighbouring bands have little of it in common. Gives the result's rows in a band.
std::optional<int64_t> rows_for_padding(const Schedule& s, const Chain& chain) {
    if (chain.stages.size() != 2 || !s.extent(rows_of(s, chain.stages[1])).constant()) return std::nullopt;
    const Store* copy = store_of(s, chain.stages[0])->statement->as<Store>();
    const BandedLayer &padded = chain.layers[0], &layer = chain.layers[1];
    const int64_t rows = pieces(layer.rows, padding_bands);
    const bool pays = copy && copy->value.op == Op::Guard && layer.reach > 1 && layer.rows >= 2 * padding_bands &&
                      layer.weight_bytes <= most_padding_weight_bytes &&
                      2 * padded.rows * padded.row_bytes() > 3 * layer.rows * layer.row_bytes() &&
                      3 * (layer.reach - layer.stride) <= 2 * rows * layer.stride;
    return pays ? std::optional(rows) : std::nullopt;
}

std::optional<Chain> match_chain(const Schedule& s, const CpuTraits& cpu) {
    const Loops all = loops_in(s.kernel().body);
    if (all.size() < 2 || rows_of(s, all.back()) == no_loop) return std::nullopt;
    Chain found{{all.back()}, {layer_of(s, all.back())}};
    for (size_t i = all.size() - 1; i-- > 0;) {
        BandedLayer reader = found.layers.front();
        if (!reads_rows(s, found.stages.front(), all[i], reader)) continue;
        found.layers.front() = reader;
        found.stages.insert(found.stages.begin(), all[i]);
        found.layers.insert(found.layers.begin(), layer_of(s, all[i]));
    }
    int heavy = 0;
    for (size_t i = 0; i < found.stages.size(); ++i)
        heavy += found.layers[i].weight_bytes > 0 || match_sliding_window(s, found.stages[i], cpu) ? 1 : 0;
    if (heavy > 1) return found;
    found.band_rows = rows_for_padding(s, found);
    return found.band_rows ? std::optional(found) : std::nullopt;
}

/// A contraction wants its rows as one loop, which takes a proof that the band has any. Without one it goes row by row.
void schedule_in_band(Schedule& s, ElementId stage, CpuTraits cpu, const Chain& chain) {
    if (!chain.band_rows && !match_sliding_window(s, stage, cpu)) cpu.vector_registers -= epilogue_registers;
    const Loops maps = s.nest(stage, LoopKind::Map);
    const bool is_provable = maps.size() < 3 || s.allows(MapCollapse{stage, 2});
    schedule_stage(s, is_provable ? stage : maps[1], cpu, no_loop);
}

}  // namespace

bool schedule_in_bands(Schedule& s, const CpuTraits& cpu) {
    const std::optional<Chain> found = match_chain(s, cpu);
    if (!found) return false;
    const ElementId rows = rows_of(s, found->stages.back());
    Loops shared = s.nest(found->stages.back(), LoopKind::Map);
    shared.erase(std::ranges::find(shared, rows), shared.end());
    int64_t images = 1;
    for (const ElementId loop : shared) images *= std::max<int64_t>(s.least(loop), 1);

    const int64_t own =
        found->band_rows.value_or(best_bands(found->layers, images, {cpu.l2_bytes, cpu.vector_bytes}).rows);
    const int64_t band_rows = s.choose("band", own, {2 * own, own / 2, own + own / 2, 4 * own});
    shared = chain({shared, {band_rows > 1 ? s.tile(rows, band_rows) : rows}});
    for (size_t i = found->stages.size() - 1; i-- > 0 && !shared.empty();)
        if (!s.attempt(ComputeAt{found->stages[i], shared.back()})) break;

    for (const ElementId stage : loops_in(s.kernel().body))
        if (shared.empty() || stage != shared.front()) parallelize(s, schedule_stage(s, stage, cpu));
    if (shared.empty()) return true;
    for (const ElementId stage : loops_in(s.loop(shared.back()).body)) schedule_in_band(s, stage, cpu, *found);
    parallelize(s, shared);
    return true;
}

}  // namespace Mln
