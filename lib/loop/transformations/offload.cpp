// Transformations that bind loops to a GPU's blocks and threads.
#include <algorithm>

#include "loop/barriers.hpp"
#include "loop/spelling.hpp"
#include "loop/transformations/gpu_common.hpp"

namespace Mln {
namespace {

Binding after(Binding first, size_t axes) {
    return static_cast<Binding>(static_cast<size_t>(first) + axes);
}

Refusal require_thread_count(int64_t threads) {
    if (threads < 1 || threads > most_threads) return refuse("a block has from 1 to {} threads", most_threads);
    return accepted;
}

Refusal require_free_map(const Kernel& kernel, const Site& site, int64_t block_size) {
    if (Refusal refusal = require_gpu(kernel)) return refusal;
    if (Refusal refusal = require_serial_loop(site.statement())) return refusal;
    if (site.loop()->kind != LoopKind::Map) return refuse("loop {} is not a map", site.loop()->variable);
    if (Refusal refusal = require_thread_count(block_size)) return refusal;
    return block_size > 1 ? LoopTiling{site.statement().id, block_size}.check(kernel) : accepted;
}

size_t grid_loops_around(const Site& site) {
    return std::ranges::count_if(site.scope.loops,
                                 [](const Statement* each) { return is_grid(each->as<Loop>()->binding); });
}

ElementId bind_to_grid(Kernel& kernel, ElementId loop, size_t axis, int64_t block_size) {
    const ElementId blocks = block_size > 1 ? LoopTiling{loop, block_size}.apply(kernel) : loop;
    position_of(kernel, blocks).loop().binding = after(Binding::GridX, axis);
    if (block_size > 1) {
        Loop& threads = position_of(kernel, loop).loop();
        threads.binding = after(Binding::ThreadX, axis);
        threads.lanes = block_size;
    }
    return blocks;
}

size_t count_uses(std::span<const Statement> block, const std::string& name) {
    size_t count = 0;
    walk(block, [&](const Statement& statement) {
        Statement own{0, statement.node};
        if (auto* loop = own.as<Loop>()) loop->body.clear();
        if (auto* branch = own.as<If>()) *branch = {branch->condition};
        count += names_in({&own, 1}).count(name);
    });
    return count;
}

/// Moves a `let` or an `index` to the start of a loop's body, if only that body needs it and nothing changes its value.
bool sink(Kernel& kernel, ElementId declaration, ElementId loop) {
    const Site site = locate(kernel, declaration);
    const std::span rest = std::span(*site.block).subspan(site.position + 1);
    const std::set<std::string> changed = buffers_written(rest);
    const std::string& name = *declared_name(site.statement());
    if (count_uses(rest, name) != count_uses(find_statement(kernel, loop)->as<Loop>()->body, name) ||
        std::ranges::any_of(buffers_touched(site.alone()), [&](const auto& read) { return changed.contains(read); }))
        return false;
    Block moved{site.statement()};
    std::erase_if(position_of(kernel, declaration).block,
                  [&](const Statement& each) { return each.id == declaration; });
    Position{position_of(kernel, loop).loop().body, 0}.insert(0, std::move(moved));
    return true;
}

/// Gives a new launch what it used to find in registers.
void bring_values(Kernel& kernel, ElementId launch) {
    ElementId innermost = launch;
    for (const Statement* each : perfect_nest(*find_statement(kernel, launch))) {
        if (each->as<Loop>()->kind != LoopKind::Map || each->as<Loop>()->binding == Binding::Vector) break;
        innermost = each->id;
    }
    // What moves may strand what it is computed from.
    const auto sinks = [&](ElementId id) {
        return !find_statement(kernel, id)->as<Allocate>() && sink(kernel, id, innermost);
    };
    while (std::ranges::any_of(stranded(kernel), sinks)) {
    }
    for (const ElementId id : stranded(kernel))
        if (auto* allocate = position_of(kernel, id).statement().as<Allocate>())
            allocate->buffer.space = MemorySpace::Global;
}

std::optional<Binding> thread_binding(std::string_view word) {
    for (const Binding binding : {Binding::ThreadX, Binding::ThreadY, Binding::ThreadZ})
        if (Syntax::binding_words[static_cast<size_t>(binding)] == word) return binding;
    return std::nullopt;
}

/// The first map in a launch's perfect nest that can move above a loop that runs in order.
std::optional<LoopInterchange> next_lift(const Kernel& kernel, ElementId launch) {
    const std::vector<const Statement*> nest = perfect_nest(*find_statement(kernel, launch));
    for (size_t i = 1; i < nest.size(); ++i) {
        const LoopInterchange step{nest[i - 1]->id, nest[i]->id};
        if (nest[i - 1]->as<Loop>()->kind != LoopKind::For || nest[i]->as<Loop>()->kind != LoopKind::Map) continue;
        if (step.check(kernel)) continue;
        Kernel swapped = kernel;
        step.apply(swapped);
        if (find_statement(swapped, step.inner)->as<Loop>()->kind == LoopKind::Map) return step;
    }
    return std::nullopt;
}

}  // namespace

// map i in 0..n { S }   =>   map i_tile in 0..ceil(n / b) grid_x { map i in 0..min(b, ...) thread_x(b) { S } }

Refusal OffloadTransform::check(const Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    if (Refusal refusal = require_free_map(kernel, site, block_size)) return refusal;
    if (grid_loops_around(site) > 0 || runs_on_host(site.statement()))
        return refuse("a loop around or inside loop {} is already a launch", site.loop()->variable);
    return accepted;
}

ElementId OffloadTransform::apply(Kernel& kernel) const {
    const ElementId blocks = bind_to_grid(kernel, loop, 0, block_size);
    bring_values(kernel, blocks);
    add_barriers(kernel);
    return blocks;
}

Refusal CUDAParallelizeNestedMap::check(const Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    if (Refusal refusal = require_free_map(kernel, site, block_size)) return refusal;
    const size_t axis = grid_loops_around(site);
    if (axis == 0) return refuse("loop {} is not in a launch", site.loop()->variable);
    if (axis > 2) return refuse("the grid has no axis left for loop {}", site.loop()->variable);
    return accepted;
}

ElementId CUDAParallelizeNestedMap::apply(Kernel& kernel) const {
    const ElementId blocks = bind_to_grid(kernel, loop, grid_loops_around(locate(kernel, loop)), block_size);
    add_barriers(kernel);
    return blocks;
}

Refusal GPUOffloadNestedLoop::check(const Kernel& kernel) const {
    const Statement& statement = *find_statement(kernel, loop);
    if (gpu_type != "CUDA") return refuse("the only gpu_type is CUDA");
    if (Refusal refusal = require_gpu(kernel)) return refusal;
    if (Refusal refusal = require_serial_loop(statement)) return refusal;
    if (!thread_binding(target_level)) return refuse("the target_level must be thread_x, thread_y or thread_z");
    if (Refusal refusal = require_thread_count(parallel_size)) return refusal;
    const Loop& header = *statement.as<Loop>();
    if (header.kind == LoopKind::For) return refuse("loop {} has to run in order", header.variable);
    if (header.kind == LoopKind::Map) return accepted;
    for (const Accumulate* step : reductions_of(header))
        if (Refusal refusal = require_free_order(kernel, header, step->values.front().dtype)) return refusal;
    return accepted;
}

void GPUOffloadNestedLoop::apply(Kernel& kernel) const {
    Loop& header = position_of(kernel, loop).loop();
    header.binding = *thread_binding(target_level);
    header.lanes = parallel_size;
    if (header.kind == LoopKind::Map) share_results(kernel, loop);
    add_barriers(kernel);
}

// map b grid_x { for t { map i { S } } }   =>   map b grid_x { map i { for t { S } } }

Refusal GPULoopReordering::check(const Kernel& kernel) const {
    const Statement& statement = *find_statement(kernel, loop);
    if (Refusal refusal = require_gpu(kernel)) return refusal;
    if (Refusal refusal = require_loop(statement)) return refusal;
    const std::string& variable = statement.as<Loop>()->variable;
    if (!is_grid(statement.as<Loop>()->binding)) return refuse("loop {} is not bound to the grid", variable);
    if (!next_lift(kernel, loop)) return refuse("no map that is perfectly nested in loop {} can rise", variable);
    return accepted;
}

void GPULoopReordering::apply(Kernel& kernel) const {
    while (const std::optional<LoopInterchange> step = next_lift(kernel, loop)) step->apply(kernel);
}

}  // namespace Mln
