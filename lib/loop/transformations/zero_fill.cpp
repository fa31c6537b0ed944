// map i { c[i] = 0 }; map t { map e { tile[e] = c[4 * t + e] }; ...; map e { c[4 * t + e] = tile[e] } }
//   =>   map t { map e { tile[e] = 0 }; ...; map e { c[4 * t + e] = tile[e] } }
#include <algorithm>

#include "loop/transformations/gpu_common.hpp"

namespace Mln {
namespace {

/// The store of a nest that gives every element of a buffer the value 0.
const Store* zero_fill(const Site& site) {
    const std::vector<const Statement*> nest = perfect_nest(site.statement());
    if (nest.empty() || nest.back()->as<Loop>()->body.size() != 1) return nullptr;
    const auto* store = nest.back()->as<Loop>()->body.front().as<Store>();
    if (!store || store->value.op != Op::Constant || store->value.constant != convert(0.0, store->value.dtype))
        return nullptr;
    return store;
}

/// Whether the loops inside `scope` take an access to each element of its buffer exactly once. They do if the
/// subscripts count through the buffer as digits do through numbers, where a last tile may be ragged.
bool reaches_each_element_once(const Occurrence& access, const Scope& scope) {
    const std::span loops = std::span(access.scope.loops).subspan(scope.loops.size());
    const Shape& shape = access.scope.buffers.at(access.access->buffer)->shape;
    std::set<const Statement*> unused(loops.begin(), loops.end());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        // Peels the outermost digit off, which leaves the same question for the extent that is left in its tile.
        Index rest = access.access->indices[axis], extent = shape[axis];
        Ranges ranges = scope.ranges;
        for (const Statement* statement : loops) {
            const Loop& loop = *statement->as<Loop>();
            ranges.declare(loop.variable, {loop.begin, loop.end - 1});
            if (!rest.uses(loop.variable)) continue;
            const int64_t size = rest.slope(loop.variable).value_or(0).constant().value_or(0);
            if (size < 1 || loop.begin != 0 || !ranges.proves_equal(loop.end, ceil_div(extent, size)) ||
                unused.erase(statement) == 0)
                return false;
            const Index start = Index::variable(loop.variable) * size;
            rest = rest - start;
            extent = size == 1 ? 1 : ranges.simplify(min(size, extent - start));
        }
        if (rest != 0 || extent != 1) return false;
    }
    return unused.empty();
}

bool has_branch(std::span<const Statement> block) {
    bool found = false;
    walk(block, [&](const Statement& each) { found = found || each.as<If>(); });
    return found;
}

/// The innermost loop that two accesses are both in.
const Statement* common_loop(const Occurrence& a, const Occurrence& b) {
    return std::ranges::mismatch(a.scope.loops, b.scope.loops).in1[-1];
}

}  // namespace

Refusal RedundantZeroInitElimination::check(const Kernel& kernel) const {
    const Site site = locate(kernel, fill);
    const Store* store = zero_fill(site);
    if (!store) return refuse("#{} is not a nest that only stores zeros", fill);
    const std::string& buffer = store->target.buffer;
    if (!reaches_each_element_once(occurrences(site.alone(), site.scope, buffer).front(), site.scope))
        return refuse("#{} does not fill the whole of {}", fill, buffer);
    const std::span next = std::span(*site.block).subspan(site.position + 1);
    if (next.empty() || !next.front().as<Loop>() || has_branch(next.first(1)))
        return refuse("no nest without branches comes directly after #{}", fill);
    const std::vector<Occurrence> uses = occurrences(next.first(1), site.scope, buffer);
    const auto is_copied_in = [](const Occurrence& use) {
        return use.use == Use::Read && use.statement->as<Store>() && use.statement->as<Store>()->value.op == Op::Load;
    };
    if (uses.size() != 2 || !is_copied_in(uses[0]) || uses[1].use != Use::Write)
        return refuse("the next nest does more with {} than load a tile and store it", buffer);
    // Iterations of maps keep to themselves, so what one loads, no other has stored.
    for (const Statement* loop : std::span(uses[0].scope.loops).subspan(site.scope.loops.size())) {
        if (loop->as<Loop>()->kind != LoopKind::Map)
            return refuse("{} is loaded in loop {}, which is not a map", buffer, loop->as<Loop>()->variable);
        if (loop == common_loop(uses[0], uses[1])) break;
    }
    if (!reaches_each_element_once(uses[1], site.scope))
        return refuse("the next nest may not store the whole of {}", buffer);
    return accepted;
}

void RedundantZeroInitElimination::apply(Kernel& kernel) const {
    const Site site = locate(kernel, fill);
    const Store zero = *zero_fill(site);
    const ElementId load =
        occurrences({&site.statement() + 1, 1}, site.scope, zero.target.buffer).front().statement->id;
    position_of(kernel, load).statement().as<Store>()->value = zero.value;
    std::erase_if(position_of(kernel, fill).block, [&](const Statement& each) { return each.id == fill; });
}

}  // namespace Mln
