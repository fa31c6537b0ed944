#include "loop/launch.hpp"

#include <algorithm>
#include <utility>

#include "support/diagnostic.hpp"

namespace Mln {
namespace {

bool is_grid_loop(const Statement& statement) {
    return statement.as<Loop>() && is_grid(statement.as<Loop>()->binding);
}

void collect_launches(const Block& block, Scope scope, std::vector<Launch>& launches) {
    for (const std::span<const Statement> part : parts_of(block)) {
        const Statement& first = part.front();
        if (is_launch(part)) {
            launches.emplace_back(part, scope);
        } else if (const auto* loop = first.as<Loop>()) {
            collect_launches(loop->body, scope.inside(first), launches);
        } else if (const auto* branch = first.as<If>()) {
            collect_launches(branch->then_block, scope, launches);
            collect_launches(branch->else_block, scope, launches);
        }
        for (const Statement& statement : part) scope.pass(statement);
    }
}

}  // namespace

unsigned axes_of(const Loop& loop) {
    if (is_thread(loop.binding)) return 1U << axis_of(loop.binding);
    if (loop.binding == Binding::Cooperative) return 0b111;
    return loop.binding == Binding::Mma || loop.binding == Binding::Fragment ? 0b001 : 0;
}

Launch::Launch(std::span<const Statement> statements, Scope scope) : statements(statements), scope(std::move(scope)) {
    walk(statements, [&](const Statement& statement) {
        const auto* loop = statement.as<Loop>();
        if (!loop) return;
        if (is_grid(loop->binding)) grid[axis_of(loop->binding)] = loop->extent();
        if (is_thread(loop->binding)) block[axis_of(loop->binding)] = loop->lanes;
        if (loop->binding == Binding::Mma || loop->binding == Binding::Fragment) block[0] = warp_size;
    });
}

unsigned Launch::axes() const {
    return (block[0] > 1 ? 1U : 0U) | (block[1] > 1 ? 2U : 0U) | (block[2] > 1 ? 4U : 0U);
}

bool Launch::exchanges(const Loop& loop) const {
    return loop.kind == LoopKind::Reduce && is_thread(loop.binding) &&
           block[axis_of(loop.binding)] > (loop.binding == Binding::ThreadX ? warp_size : 1);
}

bool runs_on_host(const Statement& statement) {
    bool launches = false;
    walk({&statement, 1}, [&](const Statement& each) { launches = launches || is_grid_loop(each); });
    return launches && !is_grid_loop(statement);
}

std::vector<std::span<const Statement>> parts_of(const Block& block) {
    std::vector<std::span<const Statement>> parts;
    bool in_run = false;
    for (const Statement& statement : block) {
        const bool stands_alone = is_grid_loop(statement) || runs_on_host(statement);
        if (in_run && !stands_alone)
            parts.back() = {parts.back().data(), parts.back().size() + 1};
        else
            parts.emplace_back(&statement, 1);
        in_run = !stands_alone;
    }
    return parts;
}

bool is_launch(std::span<const Statement> part) {
    return !runs_on_host(part.front()) &&
           std::ranges::any_of(part, [](const Statement& each) { return !each.as<Allocate>(); });
}

std::vector<Launch> launches_of(const Kernel& kernel) {
    std::vector<Launch> launches;
    collect_launches(kernel.body, Scope(kernel), launches);
    return launches;
}

std::vector<const Block*> host_blocks(const Kernel& kernel) {
    std::vector<const Block*> blocks{&kernel.body};
    for (size_t next = 0; next < blocks.size(); ++next) {
        for (const Statement& statement : *blocks[next]) {
            if (!runs_on_host(statement)) continue;
            if (const auto* branch = statement.as<If>())
                blocks.insert(blocks.end(), {&branch->then_block, &branch->else_block});
            else
                blocks.push_back(&statement.as<Loop>()->body);
        }
    }
    return blocks;
}

std::vector<ElementId> stranded(const Kernel& kernel) {
    std::vector<ElementId> found;
    for (const Block* block : host_blocks(kernel)) {
        for (const std::span<const Statement> part : parts_of(*block)) {
            if (std::ranges::none_of(part, declared_name)) continue;
            const std::set<std::string> later = names_in({std::to_address(part.end()), std::to_address(block->end())});
            for (const Statement& statement : part) {
                const std::string* name = declared_name(statement);
                const auto* allocate = statement.as<Allocate>();
                if (name && later.contains(*name) && !(allocate && allocate->buffer.space == MemorySpace::Global))
                    found.push_back(statement.id);
            }
        }
    }
    std::ranges::reverse(found);
    return found;
}

int64_t shared_bytes_of(const KernelBuffer& buffer) {
    return round_up(bytes_of(buffer.dtype, Shape{span_of(buffer)}), widest_access_bytes).evaluate({});
}

SharedMemory shared_memory_of(const Launch& launch) {
    SharedMemory memory;
    std::map<ElementId, int64_t> copies;
    const auto take = [&](ElementId id, int64_t bytes) {
        memory.offsets[id] = std::exchange(memory.bytes, memory.bytes + bytes);
    };
    walk(launch.statements, [&](const Statement& statement) {
        if (const auto* allocate = statement.as<Allocate>(); allocate && allocate->buffer.space == MemorySpace::Shared)
            take(statement.id, shared_bytes_of(allocate->buffer) * std::max<int64_t>(copies[statement.id], 1));
        const auto* loop = statement.as<Loop>();
        if (loop && loop->binding == Binding::Pipelined)
            for (const Statement& child : loop->body) copies[child.id] = loop->lanes;
        if (!loop || !launch.exchanges(*loop)) return;
        size_t values = 0;
        for (const Accumulate* step : reductions_of(*loop)) values = std::max(values, step->values.size());
        take(statement.id,
             round_up(launch.threads() * static_cast<int64_t>(values * sizeof(int64_t)), widest_access_bytes)
                 .evaluate({}));
    });
    return memory;
}

std::vector<const Accumulate*> reductions_of(const Loop& loop) {
    std::vector<const Accumulate*> steps;
    std::set<std::string> inner;
    walk(loop.body, [&](const Statement& statement) {
        if (const std::string* name = declared_name(statement)) inner.insert(*name);
        const auto* step = statement.as<Accumulate>();
        if (!step || inner.contains(step->accumulators.front().buffer)) return;
        if (std::ranges::count(steps, step->accumulators, &Accumulate::accumulators) == 0) steps.push_back(step);
    });
    return steps;
}

}  // namespace Mln
