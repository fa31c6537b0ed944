#include "schedule/gpu_product.hpp"

#include <algorithm>
#include <array>

#include "loop/gpu_transformations.hpp"
#include "loop/launch.hpp"
#include "loop/transformations/compute_apart.hpp"
#include "schedule/contraction.hpp"
#include "schedule/gpu_mapping.hpp"

namespace Mln {
namespace {

/// With fewer rows or columns than this, or less depth, a tile would be mostly padding.
constexpr int64_t least_side = 8, least_depth = 4;
constexpr int64_t most_blocks_along_y = 65535;
/// A small grid of tiles this deep shares its panels among all the multiprocessors.
constexpr int64_t many_panels = 32, least_panels_for_block = 6;

/// What one factor of the product reads.
struct Factor {
    std::set<std::string> buffers, variables;
    std::optional<DType> narrow;

    explicit Factor(const Expr& expr) {
        const Block block{{0, Let{"", expr}}};
        for_each_access(block.front(), [&](const Access& access, Use) { buffers.insert(access.buffer); });
        variables = names_in(block);
        if (expr.op == Op::Cast) narrow = expr.operands.front().dtype;
    }
};

/// Its copy to shared memory takes all that the guard covers, and so decodes it once for the tile.
bool decodes_under_guard(const Expr& factor) {
    if (factor.op == Op::Cast) return decodes_under_guard(factor.operands[0]);
    return factor.op == Op::Guard && is_decoded(factor.operands[0]);
}

/// What tiles are fitted to. Open dimensions are mostly used well below their bounds.
int64_t usual(const Schedule& s, ElementId loop) {
    return std::max<int64_t>({s.least(loop), s.most(loop) / 4, 1});
}

bool can_join(const Schedule& s, const Loops& loops) {
    return loops.size() < 2 || s.allows(MapCollapse{loops.front(), std::ssize(loops)});
}

/// Cuts a loop into whole tiles, and gives the loop over those.
ElementId whole_tiles(Schedule& s, ElementId loop, int64_t size) {
    s.attempt(GPUConditionPropagation{loop, size});
    return s.apply(LoopTiling{loop, size});
}

/// Leaves a loop over panels and one within a panel. A panel stays within the innermost loop, a convolution's channels,
/// unless that would waste much: then it is contiguous, and copies can be wide.
Loops cut_into_panels(Schedule& s, Loops reduction, BlockTile& tile) {
    const int64_t least = tile.on_tensor_cores ? 16 : 8, inner = s.most(reduction.back());
    const auto wastes_little = [](int64_t extent, int64_t depth) {
        return 3 * round_up(extent, depth).evaluate({}) <= 4 * extent;
    };
    if (!wastes_little(inner, least)) reduction = {s.collapse(reduction)};
    const bool is_small = tile.rows + tile.columns <= 128;
    tile.depth = least * (tile.on_tensor_cores && is_small ? 4 : 2);
    while (tile.depth > least && !wastes_little(s.most(reduction.back()), tile.depth)) tile.depth /= 2;
    const ElementId within = reduction.back();
    reduction.back() = whole_tiles(s, within, tile.depth);
    return {s.collapse(reduction), within};
}

/// One operand of a block's product.
struct Operand {
    std::string buffer;
    ElementId parts, own;  ///< The loops over its side of the tile: among threads or warps, and within one.
    bool is_shared = false, is_packed = false;
    bool depth_last = true;  ///< In its copy.
};

/// A copy keeps the order of memory, so that it can be wide. A constant can have whichever order is better.
Operand describe(const Schedule& s, const Product& p, const std::string& buffer, ElementId side, bool prefers_depth) {
    const Site site = locate(s.kernel(), p.step);
    const std::vector<Occurrence> reads = occurrences(site.alone(), site.scope, buffer);
    const Occurrence& read = side == p.rows.front() ? reads.front() : reads.back();
    Operand operand{buffer, no_loop, side, site.scope.buffers.at(buffer)->space == MemorySpace::Shared,
                    s.allows(PackConstant{p.step, buffer})};
    operand.depth_last = operand.is_packed ? prefers_depth : s.stride(read, side) != 1;
    return operand;
}

void stage(Schedule& s, const Operand& operand, ElementId depth, const Loops& side, ElementId decoding = no_loop) {
    if (operand.is_shared) return;
    const Loops axes = staging_axes(s.kernel(), depth, operand.buffer);
    std::vector<int64_t> layout;
    for (const ElementId loop : operand.depth_last ? chain({side, {depth}}) : chain({{depth}, side}))
        if (const auto axis = std::ranges::find(axes, loop); axis != axes.end()) layout.push_back(axis - axes.begin());
    const LocalStorage step{depth, operand.buffer, layout};
    const ElementId copy = s.allows(step) ? s.apply(step).in : no_loop;
    if (decoding != no_loop) s.attempt(ComputeInline{decoding});
    if (copy == no_loop) return;
    if (operand.is_packed)
        s.attempt(PackConstant{s.loop(s.nest(copy, LoopKind::Map).back()).body.front().id, operand.buffer});
    s.attempt(TileVectorizer{copy});
}

/// With as many stages as fit in shared memory.
void pipeline(Schedule& s, ElementId panels, const GpuTraits& gpu) {
    if (panels == no_loop || !gpu.copies_asynchronously()) return;
    for (int64_t stages = 4; stages >= 2; --stages)
        if (s.attempt(SoftwarePipelining{panels, stages})) return;
}

/// Few rows: the matrix is read once, by a warp or a block for each column, and that is all the cost.
void schedule_matvec(Schedule& s, const Product& p) {
    const bool is_tall = iterations(s, p.rows) > iterations(s, p.columns);
    const Loops maps = is_tall ? chain({p.batch, p.rows, p.columns}) : chain({p.batch, p.columns, p.rows});
    if (p.decodes) {
        s.reorder(maps);
        return map_decoding_rows(s, maps, p.reduction);
    }
    const Site site = locate(s.kernel(), p.step);
    const std::string& matrix = is_tall ? p.left : p.right;
    const bool is_across = s.stride(occurrences(site.alone(), site.scope, matrix).front(), p.reduction.back()) != 1;
    if (is_across && !s.kernel().exact && s.most(p.reduction.back()) >= warp_size)
        s.attempt(PackConstant{p.step, matrix});
    s.reorder(maps);
    map_reductions(s, maps);
}

/// Gives the loops over tiles an axis of the grid each, the first x.
void launch_grid(Schedule& s, Loops tiles) {
    const auto is_long = [&](ElementId loop) { return s.most(loop) > most_blocks_along_y; };
    if (const auto longest = std::ranges::find_if(tiles, is_long); longest != tiles.end())
        std::iter_swap(tiles.begin(), longest);
    s.reorder(tiles);
    if (!s.attempt(OffloadTransform{tiles.front()})) return;
    for (const ElementId loop : std::span(tiles).subspan(1)) s.attempt(CUDAParallelizeNestedMap{loop});
}

}  // namespace

std::optional<Product> match_product(const Schedule& s, ElementId stage) {
    const Loops maps = s.nest(stage, LoopKind::Map);
    if (maps.empty()) return std::nullopt;
    const Block& body = s.loop(maps.back()).body;
    if (body.size() < 4 || loops_in(body) != Loops{body[2].id} || !body[0].as<Allocate>()) return std::nullopt;
    Product p{.reduction = s.nest(body[2].id, LoopKind::Reduce)};
    if (p.reduction.empty() || s.loop(p.reduction.back()).body.size() != 1) return std::nullopt;
    const Statement& statement = s.loop(p.reduction.back()).body.front();
    const auto* step = statement.as<Accumulate>();
    if (!step || simple_op(step->combiner) != Op::Add || step->values[0].op != Op::Mul) return std::nullopt;
    const auto is_irregular = [&](ElementId loop) { return s.most(loop) < 1 || s.loop(loop).begin != 0; };
    if (std::ranges::any_of(chain({maps, p.reduction}), is_irregular)) return std::nullopt;

    Factor left(step->values[0].operands[0]), right(step->values[0].operands[1]);
    p.decodes = is_decoded(step->values[0].operands[1]) && right.variables.contains(s.loop(maps.back()).variable) &&
                !left.variables.contains(s.loop(maps.back()).variable) && s.allows(ComputeApart{statement.id});
    const bool may_read_several = p.decodes || decodes_under_guard(step->values[0].operands[1]);
    if (left.buffers.size() != 1 || right.buffers.empty() || (right.buffers.size() > 1 && !may_read_several))
        return std::nullopt;
    if (left.variables.contains(s.loop(maps.back()).variable)) std::swap(left, right);
    for (const ElementId map : maps) {
        const std::string& variable = s.loop(map).variable;
        const bool moves_left = left.variables.contains(variable), moves_right = right.variables.contains(variable);
        (moves_left == moves_right ? p.batch : moves_left ? p.rows : p.columns).push_back(map);
    }
    if (p.columns.empty() || p.columns.back() != maps.back()) return std::nullopt;
    p.step = statement.id;
    p.left = *left.buffers.begin();
    p.right = *right.buffers.begin();
    if (left.narrow == right.narrow) p.operands = left.narrow;
    p.dtype = step->values[0].dtype;
    return p;
}

bool suits_tensor_cores(const Schedule& s, const Product& p, const GpuTraits& gpu) {
    return !s.kernel().exact && p.dtype == DType::Float32 && p.operands && gpu.has_tensor_cores_for(*p.operands);
}

void schedule_product(Schedule& s, Product p, const GpuTraits& gpu) {
    s.reorder(chain({p.batch, p.rows, p.columns}));
    const auto joins = [&](const Loops& loops) { return can_join(s, loops); };
    if (std::min(iterations(s, p.rows), iterations(s, p.columns)) < least_side ||
        iterations(s, p.reduction) < least_depth ||
        !std::ranges::all_of(std::array{p.batch, p.rows, p.columns, p.reduction}, joins))
        return schedule_matvec(s, p);

    // The tiles are cut as for a plain matrix, and the decoding then moves into its copy to shared memory.
    if (p.decodes) p.right = target_of(s, p.decoding = s.apply(ComputeApart{p.step}));
    const ElementId batch = s.collapse(p.batch), row = s.collapse(p.rows), column = s.collapse(p.columns);
    const ProductSize size{usual(s, batch), usual(s, row), usual(s, column), bits_of(p.dtype) / 8};
    BlockTile tile = best_block_tile(size, suits_tensor_cores(s, p, gpu));
    p.rows = {row};
    p.columns = {column};
    p.reduction = cut_into_panels(s, p.reduction, tile);
    const ElementId column_tiles = whole_tiles(s, column, tile.columns), row_tiles = whole_tiles(s, row, tile.rows);
    s.reorder(chain({{batch, row_tiles, column_tiles, row, column}}));

    const ElementId panels = p.reduction.front();
    const int64_t blocks = blocks_for(size, tile);
    if (blocks <= few_blocks && s.extent(panels).constant() >= many_panels && !s.kernel().exact) {
        const ElementId tiles = join_maps(s, chain({{batch, row_tiles, column_tiles}}));
        s.attempt(OffloadTransform{tiles});
        const StreamK step{tiles, panels, std::min(multiprocessors, blocks * s.most(panels) / least_panels_for_block)};
        if (s.allows(step)) map_to_threads(s, s.nest(s.apply(step), LoopKind::Map));
    } else {
        launch_grid(s, chain({{row_tiles, column_tiles, batch}}));
    }
    schedule_block_product(s, p, tile, gpu);
}

void schedule_block_product(Schedule& s, const Product& p, const BlockTile& tile, const GpuTraits& gpu) {
    const ElementId panels = p.reduction.front(), depth = p.reduction.back();
    Operand left = describe(s, p, p.left, p.rows.front(), true);
    Operand right = describe(s, p, p.right, p.columns.front(), tile.on_tensor_cores);
    left.parts = s.tile(left.own, tile.rows / tile.row_parts);
    // Threads whose columns lay side by side, each along the depth, would all read the same banks.
    const bool interleaves = !tile.on_tensor_cores && (right.depth_last || tile.columns == tile.column_parts);
    right.parts = interleaves ? s.apply(LoopTiling{right.own, tile.column_parts})
                              : s.tile(right.own, tile.columns / tile.column_parts);
    const Loops right_side = chain({{right.parts, right.own}});
    if (interleaves) std::swap(right.parts, right.own);
    s.reorder(chain({{left.parts, right.parts, left.own, right.own}}));

    const RegisterTile registers = hoist_reduction(s, {left.own, right.own}, chain({p.reduction}));
    if (left.parts != no_loop) s.apply(GPUOffloadNestedLoop{left.parts, "thread_y", tile.row_parts});
    if (right.parts != no_loop)
        s.apply(GPUOffloadNestedLoop{right.parts, tile.on_tensor_cores ? "thread_z" : "thread_x", tile.column_parts});

    Loops columns = right_side;
    std::ranges::replace(columns, right.own, registers.update.column);
    stage(s, left, depth, chain({{left.parts, registers.update.row}}));
    stage(s, right, depth, columns, p.decoding);
    if (!tile.on_tensor_cores || !s.attempt(TensorCoreTiling{depth})) {
        s.attempt(UnrollTransform{depth});
        if (!interleaves) s.attempt(VectorizeTransform{registers.finish.column, s.most(registers.finish.column)});
        for (const TileLoops& loops : {registers.clear, registers.update, registers.finish})
            for (const ElementId loop : {loops.row, loops.column}) s.attempt(UnrollTransform{loop});
    }
    pipeline(s, panels, gpu);
}

}  // namespace Mln
