// map t grid_x { map i { sum = 0; reduce p { ... }; epilogue } }
//   =>   map b grid_x { map t in b's { map i { sum = 0; reduce p in b's { ... }; partial[b + t, i] = sum } } }
//        map t { map i { sum = 0; reduce b in t's { sum += partial[b + t, i] }; epilogue } }
// Neither a block's tiles nor a tile's blocks ever go back, so b + t tells all the pieces apart.
#include <algorithm>

#include "loop/transformations/gpu_common.hpp"

namespace Mln {
namespace {

/// The panels come after the allocation of the accumulator, and its first value.
constexpr size_t panels_position = 2;

bool follows_only_dimensions(const Kernel& kernel, const Loop& loop) {
    return loop.begin == 0 && !require_in_scope(loop.end, Scope(kernel));
}

Block& innermost_body(Statement& outermost) {
    return const_cast<Block&>(perfect_nest(outermost).back()->as<Loop>()->body);
}

}  // namespace

Refusal StreamK::check(const Kernel& kernel) const {
    const Statement& grid = *find_statement(kernel, tiles);
    const Site site = locate(kernel, panels);
    if (Refusal refusal = require_gpu(kernel)) return refusal;
    if (Refusal refusal = require_loop(grid)) return refusal;
    if (Refusal refusal = require_serial_loop(site.statement())) return refusal;
    const Loop& depth = *site.loop();
    if (num_blocks < 2 || num_blocks > UINT16_MAX) return refuse("there must be from 2 to {} blocks", UINT16_MAX);
    if (grid.as<Loop>()->binding != Binding::GridX) return refuse("loop {} is not a launch", grid.as<Loop>()->variable);
    const std::vector<const Statement*> nest = perfect_nest(grid);
    for (const Statement* each : nest) {
        const Loop& loop = *each->as<Loop>();
        if (loop.kind != LoopKind::Map || !follows_only_dimensions(kernel, loop) ||
            (each != &grid && loop.binding != Binding::Serial))
            return refuse("loop {} is not a plain map from 0 to a fixed end", loop.variable);
    }
    const Block& body = *site.block;
    if (&body != &nest.back()->as<Loop>()->body || site.position != panels_position || !body[0].as<Allocate>() ||
        !body[0].as<Allocate>()->buffer.shape.empty() || !body[1].as<Store>() ||
        body[1].as<Store>()->target.buffer != *declared_name(body[0]))
        return refuse("loop {} does not directly follow the start of one sum in a tile", depth.variable);
    const std::vector<const Accumulate*> steps = reductions_of(depth);
    if (depth.kind != LoopKind::Reduce || steps.size() != 1 ||
        buffers_written(site.alone()) != std::set{*declared_name(body[0])})
        return refuse("loop {} does more than reduce into {}", depth.variable, *declared_name(body[0]));
    if (depth.begin != 0 || depth.end.constant().value_or(0) < 1)
        return refuse("loop {} does not run from 0 to a constant", depth.variable);
    const std::set<std::string> changed = buffers_written(std::span(body).subspan(panels_position + 1));
    for (const std::string& read : buffers_touched(site.alone()))
        if (changed.contains(read) && read != *declared_name(body[0])) return refuse("the epilogue writes {}", read);
    return require_free_order(kernel, depth, steps.front()->values.front().dtype);
}

ElementId StreamK::apply(Kernel& kernel) const {
    const Position position = position_of(kernel, tiles);
    NameSupply names(kernel);
    Loop& over_tiles = position.loop();
    over_tiles.binding = Binding::Serial;
    Block second = copy_of({position.statement()});
    Block& body = innermost_body(position.statement());
    Loop& depth = *body[panels_position].as<Loop>();
    const Accumulate step = *reductions_of(depth).front();
    const DType dtype = step.values.front().dtype;

    const std::string block_name = names.fresh("block");
    const Index block = Index::variable(block_name), tile = Index::variable(over_tiles.variable), each = depth.end;
    const Index share = max(ceil_div(over_tiles.end * each, num_blocks), 1);
    KernelBuffer partial{names.fresh("partial"), dtype};
    Access piece{partial.name};
    for (const Statement* loop : perfect_nest(position.statement())) {
        const Index extent = Ranges(kernel.dimensions).simplify(max(loop->as<Loop>()->end, 0));
        partial.shape.push_back(extent + (piece.indices.empty() ? num_blocks : 0));
        piece.indices.push_back(piece.indices.empty() ? block + tile : Index::variable(loop->as<Loop>()->variable));
    }

    const Block add_piece{{0, Accumulate{step.accumulators, {load(dtype, piece)}, step.combiner}}};
    innermost_body(second.front())[panels_position] = {
        0, Loop{LoopKind::Reduce, block_name, tile * each / share, (tile * each + each - 1) / share + 1, add_piece}};

    depth.begin = max(0, block * share - tile * each);
    depth.end = min(each, (block + 1) * share - tile * each);
    over_tiles.begin = block * share / each;
    over_tiles.end = min(over_tiles.end, ceil_div((block + 1) * share, each));
    body[1].as<Store>()->value = step.combiner.identities.front();
    body.resize(panels_position + 1);
    body.push_back({0, Store{piece, load(dtype, step.accumulators.front())}});

    position.statement() = {0, Loop{LoopKind::Map, block_name, 0, num_blocks, {position.statement()}, Binding::GridX}};
    position.insert(1, std::move(second));
    position.insert(0, {{0, Allocate{partial}}});
    tidy(kernel);
    return position.block[position.index + 2].id;
}

}  // namespace Mln
