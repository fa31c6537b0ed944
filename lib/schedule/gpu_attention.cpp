#include "schedule/gpu_attention.hpp"

#include <algorithm>

#include "loop/gpu_transformations.hpp"
#include "loop/launch.hpp"
#include "loop/transformations/inline_consumer.hpp"
#include "schedule/gpu_mapping.hpp"
#include "schedule/gpu_product.hpp"

namespace Mln {
namespace {

constexpr int64_t tile_rows = 32, warps = 4;
/// On tensor cores, the warps stand in a square, and each has a quarter of a product.
constexpr int64_t warps_on_side = 2;
/// With heads beyond the first, whole blocks of keys and values take the second in shared memory, with all the rest.
constexpr int64_t largest_small_head = 64, bytes_for_large_heads = 80 << 10;
constexpr int64_t least_depth = 16;

/// map batch, tile { start; for block { keep the peaks; scores; row statistics; mix }; finish }
struct Attention {
    Loops tiles;
    Loops plain;  ///< The nests that are not products.
    Product scores, mix;
};

std::optional<Product> match_tile_product(const Schedule& s, ElementId nest) {
    std::optional<Product> p = match_product(s, nest);
    if (!p || !p->batch.empty() || p->rows.size() != 1 || p->columns.size() != 1 || p->reduction.size() != 1)
        return std::nullopt;
    const auto is_whole = [&](ElementId loop, int64_t multiple) {
        return s.extent(loop).constant() && s.extent(loop) % multiple == 0;
    };
    const bool fits = s.extent(p->rows[0]) == tile_rows && is_whole(p->columns[0], warp_size) &&
                      is_whole(p->reduction[0], least_depth);
    return fits ? p : std::nullopt;
}

std::optional<Attention> match_attention(const Schedule& s, ElementId stage) {
    const Loops tiles = s.nest(stage, LoopKind::Map);
    if (tiles.empty()) return std::nullopt;
    Loops around = loops_in(s.loop(tiles.back()).body);
    const auto blocks = std::ranges::find(around, LoopKind::For, [&](ElementId loop) { return s.loop(loop).kind; });
    if (blocks == around.end()) return std::nullopt;
    const Loops inside = loops_in(s.loop(*blocks).body);
    if (inside.size() != 4) return std::nullopt;
    const std::optional<Product> scores = match_tile_product(s, inside[1]), mix = match_tile_product(s, inside[3]);
    if (!scores || !mix) return std::nullopt;
    around.erase(blocks);
    return Attention{tiles, chain({around, {inside[0], inside[2]}}), *scores, *mix};
}

/// A warp takes a row at a time, and its threads take the row's elements. A nest without rows goes to one warp.
void spread_rows(Schedule& s, ElementId nest, bool is_square) {
    const Loops within = loops_in(s.loop(nest).body);
    if (within.empty()) {
        s.attempt(GPUOffloadNestedLoop{nest, "thread_x", warp_size});
        return;
    }
    if (!is_square) {
        s.attempt(GPUOffloadNestedLoop{nest, "thread_y", warps});
    } else {
        const ElementId halves = s.tile(nest, tile_rows / warps_on_side);
        if (halves != no_loop) s.attempt(GPUOffloadNestedLoop{halves, "thread_y", warps_on_side});
        s.attempt(GPUOffloadNestedLoop{nest, "thread_z", warps_on_side});
    }
    for (const ElementId loop : within) s.attempt(GPUOffloadNestedLoop{loop, "thread_x", warp_size});
}

void multiply(Schedule& s, Product p, bool on_tensor_cores, bool in_panels, const GpuTraits& gpu) {
    const ElementId depth = p.reduction.front();
    const BlockTile tile{.rows = tile_rows,
                         .columns = s.most(p.columns.front()),
                         .row_parts = on_tensor_cores ? warps_on_side : warps,
                         .column_parts = on_tensor_cores ? warps_on_side : warp_size,
                         .on_tensor_cores = on_tensor_cores,
                         .depth = in_panels ? least_depth : s.most(depth)};
    p.reduction = {s.tile(depth, tile.depth), depth};
    schedule_block_product(s, p, tile, gpu);
}

/// Gives the next stage, if it only finishes this one's result, to the nest that stores that.
void take_epilogue(Schedule& s, ElementId stage) {
    const Loops stages = loops_in(s.kernel().body);
    const auto next = std::ranges::find(stages, stage) + 1;
    if (next != stages.end()) s.attempt(InlineConsumer{*next, target_of(s, stage)});
}

}  // namespace

ElementId schedule_attention(Schedule& s, const GpuTraits& gpu) {
    for (const ElementId stage : loops_in(s.kernel().body)) {
        const std::optional<Attention> attention = match_attention(s, stage);
        if (!attention) continue;
        take_epilogue(s, stage);
        if (!s.attempt(OffloadTransform{join_maps(s, attention->tiles)})) return no_loop;

        const Product &scores = attention->scores, &mix = attention->mix;
        const bool on_tensor_cores = suits_tensor_cores(s, scores, gpu) && suits_tensor_cores(s, mix, gpu);
        const int64_t head = std::max(s.most(scores.reduction.front()), s.most(mix.columns.front()));
        // Without tensor cores a panel is written out, and the loads of a deep one would not fit the registers.
        const bool in_panels =
            !on_tensor_cores || (head > largest_small_head && gpu.shared_bytes() < bytes_for_large_heads);
        // These come first, as they move the products' left operands to shared memory.
        for (const ElementId nest : attention->plain) spread_rows(s, nest, on_tensor_cores);
        for (const Product& product : {scores, mix}) multiply(s, product, on_tensor_cores, in_panels, gpu);
        return stage;
    }
    return no_loop;
}

}  // namespace Mln
