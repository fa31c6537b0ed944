#include "loop/edit.hpp"

#include <algorithm>
#include <ranges>

#include "loop/lazy_ranges.hpp"
#include "support/atoms.hpp"

namespace Mln {
namespace {

constexpr int64_t most_private_bytes = 8192;
/// A tile passes through this state on its way to a fragment or to shared memory.
constexpr int64_t most_private_bytes_on_gpu = 32768;

void tidy(Index& index, LazyRanges& ranges) {
    if (has_operations(index)) index = ranges.get().simplify(index);
}

void tidy(Expr& expr, LazyRanges& ranges) {
    for (Expr& operand : expr.operands) tidy(operand, ranges);
    for (Index& index : expr.access.indices) tidy(index, ranges);
    for (Index& index : expr.indices) tidy(index, ranges);
    if (expr.op != Op::Guard) return;
    std::erase_if(expr.indices, [&](const Index& condition) { return ranges.get().proves_at_most(0, condition); });
    const auto never_holds = [&](const Index& condition) { return ranges.get().proves_at_most(condition, -1); };
    if (expr.indices.empty())
        expr = Expr(expr.operands.front());
    else if (std::ranges::any_of(expr.indices, never_holds))
        expr = Expr(expr.operands.back());
}

/// A step that moves, shrinks or removes a temporary need not know that it was prefetched.
void drop_stale_prefetches(Block& block, std::set<std::string> known) {
    for (auto statement = block.begin(); statement != block.end();) {
        if (const auto* allocate = statement->as<Allocate>(); allocate && allocate->buffer.space == MemorySpace::Global)
            known.insert(allocate->buffer.name);
        if (auto* loop = statement->as<Loop>()) drop_stale_prefetches(loop->body, known);
        if (auto* branch = statement->as<If>()) {
            drop_stale_prefetches(branch->then_block, known);
            drop_stale_prefetches(branch->else_block, known);
        }
        const auto* prefetch = statement->as<Prefetch>();
        statement = prefetch && !known.contains(prefetch->buffer) ? block.erase(statement) : statement + 1;
    }
}

void tidy(Block& block, LazyRanges ranges) {
    const auto simplify = [&](Index& index) { tidy(index, ranges); };
    for (Statement& statement : block) {
        if (auto* loop = statement.as<Loop>()) {
            simplify(loop->begin);
            simplify(loop->end);
            tidy(loop->body, LazyRanges(ranges, loop));
        } else if (auto* branch = statement.as<If>()) {
            simplify(branch->condition);
            tidy(branch->then_block, LazyRanges(ranges, nullptr));
            tidy(branch->else_block, LazyRanges(ranges, nullptr));
        } else if (auto* let = statement.as<Let>()) {
            tidy(let->value, ranges);
        } else if (auto* index = statement.as<LetIndex>()) {
            tidy(index->value, ranges);
        } else if (auto* store = statement.as<Store>()) {
            std::ranges::for_each(store->target.indices, simplify);
            tidy(store->value, ranges);
        } else if (auto* step = statement.as<Accumulate>()) {
            for (Access& accumulator : step->accumulators) std::ranges::for_each(accumulator.indices, simplify);
            for (Expr& value : step->values) tidy(value, ranges);
        }
        ranges.pass(statement);
    }
}

}  // namespace

void Position::insert(size_t distance, Block statements) const {
    block.insert(block.begin() + static_cast<ptrdiff_t>(index + distance), std::make_move_iterator(statements.begin()),
                 std::make_move_iterator(statements.end()));
}

Position position_of(Kernel& kernel, ElementId id) {
    const Site site = locate(kernel, id);
    return {const_cast<Block&>(*site.block), site.position};
}

NameSupply::NameSupply(const Kernel& kernel) : taken_(names_in(kernel.body)) {
    for (const Dimension& dimension : kernel.dimensions) taken_.insert(dimension.name);
    for (const KernelBuffer& argument : kernel.arguments) taken_.insert(argument.name);
}

std::string NameSupply::fresh(const std::string& wish) {
    if (taken_.insert(wish).second) return wish;
    int& suffix = last_suffixes_.try_emplace(wish, 1).first->second;
    while (true)
        if (std::string name = wish + std::to_string(++suffix); taken_.insert(name).second) return name;
}

Block copy_of(Block block) {
    walk_mutable(block, [](Statement& statement) { statement.id = 0; });
    return block;
}

Block nest(LoopKind kind, std::span<const Axis> axes, Block body) {
    for (size_t i = axes.size(); i-- > 0;) {
        Block outer;
        outer.push_back({0, Loop{kind, axes[i].variable, 0, axes[i].extent, std::move(body)}});
        body = std::move(outer);
    }
    return body;
}

void tidy(Kernel& kernel) {
    std::set<std::string> arguments;
    for (const KernelBuffer& argument : kernel.arguments) arguments.insert(argument.name);
    drop_stale_prefetches(kernel.body, arguments);
    tidy(kernel.body, LazyRanges(kernel));
    number_statements(kernel);
}

MemorySpace space_for(Device device, DType dtype, const Shape& shape) {
    const int64_t most = device == Device::Local ? most_private_bytes : most_private_bytes_on_gpu;
    const bool fixed = std::ranges::all_of(shape, [](const Index& extent) { return extent.constant().has_value(); });
    return fixed && bytes_of(dtype, shape).constant() <= most ? MemorySpace::Private : MemorySpace::Global;
}

}  // namespace Mln
