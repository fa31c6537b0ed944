// allocate t[m, n]; map a { ...; map b { t[f(a), b] = v } }; map j, i { y[j, i] = g(t[i, j]) }
//   =>   map a { ...; map b { allocate t[]; t[] = v; y[b, f(a)] = g(t[]) } }
#include "loop/transformations/inline_consumer.hpp"

#include <algorithm>

#include "loop/transformations/common.hpp"

namespace Mln {
namespace {

bool is_plain_map(const Statement* statement) {
    return statement->as<Loop>()->kind == LoopKind::Map && statement->as<Loop>()->binding == Binding::Serial;
}

/// The loops that the consumer opens with, and that its read of the buffer follows.
std::vector<const Statement*> loops_over(const Statement& consumer, const Access& read) {
    std::vector<const Statement*> loops = perfect_nest(consumer);
    const auto is_followed = [&](const Statement* each) {
        const auto is_it = [&](const Index& subscript) { return subscript.is_variable(each->as<Loop>()->variable); };
        return is_plain_map(each) && std::ranges::count_if(read.indices, is_it) == 1;
    };
    loops.erase(std::ranges::find_if_not(loops, is_followed), loops.end());
    return loops;
}

/// Whether the iterations of those loops and the buffer's elements pair off.
bool reads_each_once(const Statement& consumer, const Access& read, const Shape& shape) {
    const std::vector<const Statement*> loops = loops_over(consumer, read);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        const auto covers = [&](const Statement* each) {
            const Loop& loop = *each->as<Loop>();
            return read.indices[axis].is_variable(loop.variable) && loop.begin == 0 && loop.end == shape[axis];
        };
        if (shape[axis] == 1 ? read.indices[axis] != 0 : std::ranges::none_of(loops, covers)) return false;
    }
    return !loops.empty();
}

/// A name that the body declares, and that the producer has too.
std::optional<std::string> clashing_name(const Block& body, std::span<const Statement> producer) {
    const std::set<std::string> taken = names_in(producer);
    std::optional<std::string> clash;
    walk(body, [&](const Statement& each) {
        const std::string* name = each.as<Loop>() ? &each.as<Loop>()->variable : declared_name(each);
        if (name && taken.contains(*name)) clash = *name;
    });
    return clash;
}

/// A buffer other than `passed` that one of the two writes and the other touches.
std::optional<std::string> shared_buffer(std::span<const Statement> a, std::span<const Statement> b,
                                         const std::string& passed) {
    for (const auto& [writer, other] : {std::pair(a, b), std::pair(b, a)}) {
        const std::set<std::string> touched = buffers_touched(other);
        for (const std::string& name : buffers_written(writer))
            if (name != passed && touched.contains(name)) return name;
    }
    return std::nullopt;
}

Block::const_iterator allocation_of(const Block& block, const std::string& buffer) {
    return std::ranges::find_if(
        block, [&](const Statement& each) { return each.as<Allocate>() && *declared_name(each) == buffer; });
}

}  // namespace

Refusal InlineConsumer::check(const Kernel& kernel) const {
    const Site site = locate(kernel, consumer);
    if (Refusal refusal = require_loop(site.statement())) return refusal;
    if (site.block != &kernel.body || site.position == 0) return refuse("#{} is not a stage after another", consumer);
    if (allocation_of(kernel.body, buffer) >= kernel.body.begin() + static_cast<ptrdiff_t>(site.position))
        return refuse("{} is not a temporary that #{} can see", buffer, consumer);

    const std::span producer = std::span(kernel.body).subspan(site.position - 1, 1);
    const std::vector<Occurrence> stores = occurrences(producer, site.scope, buffer);
    if (stores.size() != 1 || stores[0].use != Use::Write || !std::ranges::all_of(stores[0].scope.loops, is_plain_map))
        return refuse("the stage before #{} does not just store to {}, once and in plain maps", consumer, buffer);
    const std::vector<Occurrence> reads = occurrences(site.alone(), site.scope, buffer);
    if (occurrences(kernel.body, Scope(kernel), buffer).size() != 1 + reads.size())
        return refuse("another stage uses {}", buffer);
    const auto is_alike = [&](const Occurrence& each) {
        return each.use == Use::Read && *each.access == *reads[0].access;
    };
    if (reads.empty() || !std::ranges::all_of(reads, is_alike) ||
        !reads_each_once(site.statement(), *reads[0].access, site.scope.buffers.at(buffer)->shape))
        return refuse("#{} does not read one element of {} in each iteration, and each in one", consumer, buffer);

    if (const auto name =
            clashing_name(loops_over(site.statement(), *reads[0].access).back()->as<Loop>()->body, producer))
        return refuse("both stages declare {}", *name);
    if (const auto name = shared_buffer(producer, site.alone(), buffer))
        return refuse("the stages also depend on each other through {}", *name);
    return accepted;
}

void InlineConsumer::apply(Kernel& kernel) const {
    const Site site = locate(kernel, consumer);
    const Access read = *occurrences(site.alone(), site.scope, buffer).front().access;
    const Occurrence store =
        occurrences(std::span(kernel.body).subspan(site.position - 1, 1), site.scope, buffer).front();
    const ElementId store_id = store.statement->id;
    const KernelBuffer value{buffer, site.scope.buffers.at(buffer)->dtype, {}, Role::Temporary, MemorySpace::Private};

    std::map<std::string, Index> position;
    for (size_t axis = 0; axis < read.indices.size(); ++axis)
        for (const std::string& variable : read.indices[axis].variables())
            position[variable] = store.access->indices[axis];
    Block epilogue = loops_over(site.statement(), read).back()->as<Loop>()->body;
    substitute(epilogue, position);

    kernel.body.erase(kernel.body.begin() + static_cast<ptrdiff_t>(site.position));
    kernel.body.erase(allocation_of(kernel.body, buffer));
    const Position at = position_of(kernel, store_id);
    at.insert(1, std::move(epilogue));
    at.insert(0, {{0, Allocate{value}}});
    rewrite_accesses(at.block, buffer, [](Access& access) { access.indices.clear(); });
    tidy(kernel);
}

}  // namespace Mln
