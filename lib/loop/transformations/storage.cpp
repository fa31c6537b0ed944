// Transformations that change where data is when a loop needs it.
#include <algorithm>
#include <numeric>

#include "loop/transformations/gpu_common.hpp"

namespace Mln {
namespace {

/// A packing may repeat elements and pad tiles, but not without limit.
constexpr int64_t most_growth = 64;

Refusal require_buffer(const Site& site, const std::string& buffer) {
    if (!site.scope.buffers.contains(buffer))
        return refuse("no buffer called {} is in scope at #{}", buffer, site.statement().id);
    return accepted;
}

/// Whether an access touches every element of its bounding box: each subscript follows at most one loop, its own,
/// one element to an iteration, and nothing can skip it.
bool fills_its_box(const Occurrence& access, const Site& site) {
    const int depth = site.scope.ranges.size();
    bool branches = false;
    walk(site.alone(), [&](const Statement& each) {
        branches = branches || (each.as<If>() && encloses(each, access.statement->id));
    });
    for (const Statement* statement : std::span(access.scope.loops).subspan(site.scope.loops.size())) {
        const Loop& loop = *statement->as<Loop>();
        const auto follows = [&](const Index& subscript) { return subscript.uses(loop.variable); };
        const auto followers = std::ranges::count_if(access.access->indices, follows);
        if (followers == 0 && !access.scope.ranges.proves_at_most(1, loop.extent())) return false;
        if (followers > 1 ||
            (followers == 1 && (require_in_scope(loop.begin, site.scope) || require_in_scope(loop.end, site.scope))))
            return false;
    }
    return !branches && std::ranges::all_of(access.access->indices, [&](const Index& subscript) {
        std::set<std::string> varying = subscript.variables();
        std::erase_if(varying, [&](const std::string& each) { return access.scope.ranges.depth_of(each) < depth; });
        const auto is_loop = [&](const Statement* each) { return each->as<Loop>()->variable == *varying.begin(); };
        return varying.empty() || (varying.size() == 1 && subscript.slope(*varying.begin()) == 1 &&
                                   std::ranges::any_of(access.scope.loops, is_loop));
    });
}

/// The loops, outermost first, that an access depends on, each with its constant bound.
std::optional<std::vector<Axis>> packed_axes(const Occurrence& read) {
    std::set<std::string> used;
    for (const Index& subscript : read.access->indices) used.merge(subscript.variables());
    std::vector<Axis> axes;
    for (const Statement* statement : read.scope.loops) {
        const Loop& loop = *statement->as<Loop>();
        if (used.erase(loop.variable) == 0) continue;
        const std::optional<int64_t> bound = read.scope.ranges.upper_bound(loop.end);
        if (!bound || *bound < 1 || loop.begin != 0) return std::nullopt;
        axes.push_back({loop.variable, *bound});
    }
    return used.empty() ? std::optional(axes) : std::nullopt;
}

Shape extents_of(std::span<const Axis> axes) {
    Shape extents;
    for (const Axis& axis : axes) extents.push_back(axis.extent);
    return extents;
}

}  // namespace

// reduce k { map j in 0..4 { c[p + j] += ... } }
//   =>   allocate c_local[4]; c_local[0..4] = c[p..p + 4]; reduce k { map j { c_local[j] += ... } }; and back

Refusal LocalStorage::check(const Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    if (Refusal refusal = require_loop(site.statement())) return refusal;
    if (Refusal refusal = require_buffer(site, buffer)) return refusal;
    if (kernel.device == Device::Cuda && stages_in_shared(site, buffer)) return check_staging(site, *this);
    std::vector<int64_t> axes(site.scope.buffers.at(buffer)->shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    if (!std::ranges::is_permutation(layout, axes))
        return refuse("the layout must list each of the {} axes of {} once", axes.size(), buffer);
    const std::vector<Occurrence> accesses = occurrences(site.alone(), site.scope, buffer);
    if (accesses.empty()) return refuse("loop {} does not use {}", site.loop()->variable, buffer);

    // Copying more than the loop touches could meet what another iteration of an enclosing map writes.
    const Statement* outermost = site.scope.loops.empty() ? &site.statement() : site.scope.loops.front();
    if (!buffers_written({outermost, 1}).contains(buffer)) return accepted;
    const auto box_of = [&](const Occurrence& access) {
        return region_of(kernel, *site.scope.buffers.at(buffer), {&access, 1}, site.scope);
    };
    for (const Occurrence& access : accesses)
        if (!fills_its_box(access, site) || (&access != accesses.data() && box_of(access) != box_of(accesses[0])))
            return refuse("{} is written, and loop {} does not touch exactly one box of it", buffer,
                          site.loop()->variable);
    return accepted;
}

LocalStorage::Copies LocalStorage::apply(Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    if (kernel.device == Device::Cuda && stages_in_shared(site, buffer)) return {stage_in_shared(kernel, *this), 0};
    const KernelBuffer source = *site.scope.buffers.at(buffer);
    const std::vector<Stretch> region =
        region_of(kernel, source, occurrences(site.alone(), site.scope, buffer), site.scope);
    const bool written = buffers_written(site.alone()).contains(buffer);
    std::vector<int64_t> kept = layout;
    std::erase_if(kept, [&](int64_t axis) { return region[axis].extent == 1; });

    NameSupply names(kernel);
    KernelBuffer local{names.fresh(buffer + "_local"), source.dtype};
    Access near{local.name}, far{buffer};
    std::vector<Axis> axes;
    for (const Stretch& stretch : region) far.indices.push_back(stretch.begin);
    for (const int64_t axis : kept) {
        axes.push_back({names.fresh("e"), region[axis].extent});
        local.shape.push_back(region[axis].storage);
        near.indices.push_back(Index::variable(axes.back().variable));
        far.indices[axis] = far.indices[axis] + near.indices.back();
    }
    local.space = space_for(kernel.device, local.dtype, local.shape);
    const auto copy = [&](const Access& from, const Access& to) {
        return nest(LoopKind::Map, axes, {{0, Store{to, load(local.dtype, from)}}});
    };

    // Copying back is a plain store, so a reduction around the loop now has to run in order.
    for (const Statement* outer : site.scope.loops)
        if (written && outer->as<Loop>()->kind == LoopKind::Reduce)
            position_of(kernel, outer->id).loop().kind = LoopKind::For;

    const Position position = position_of(kernel, loop);
    rewrite_accesses(position.loop().body, buffer, [&](Access& access) {
        Shape within;
        for (const int64_t axis : kept) within.push_back(access.indices[axis] - region[axis].begin);
        access = {local.name, std::move(within)};
    });
    if (written) position.insert(1, copy(near, far));
    position.insert(0, copy(far, near));
    position.insert(0, {{0, Allocate{local}}});
    tidy(kernel);
    return {position.block[position.index + 1].id, written ? position.block[position.index + 3].id : 0};
}

// map t { reduce k { map j in 0..16 { ... w[16 * t + j, k] ... } } }   =>   ... w[t, k, j] ...

Refusal PackConstant::check(const Kernel& kernel) const {
    if (Refusal refusal = require_plain_constant(kernel, buffer)) return refusal;
    const auto argument = std::ranges::find(kernel.arguments, buffer, &KernelBuffer::name);
    const std::vector<Occurrence> reads = occurrences(kernel.body, Scope(kernel), buffer);
    if (reads.size() != 1 || reads[0].statement->id != reader)
        return refuse("{} is not read just once, by #{}", buffer, reader);
    const std::optional<std::vector<Axis>> axes = packed_axes(reads[0]);
    if (!axes) return refuse("the subscripts of {} depend on more than loops from 0 to a constant bound", buffer);
    if (!reads[0].scope.ranges.proves_at_most(product(extents_of(*axes)), product(argument->shape) * most_growth))
        return refuse("{} would grow more than {} times", buffer, most_growth);
    return accepted;
}

void PackConstant::apply(Kernel& kernel) const {
    const Occurrence read = occurrences(kernel.body, Scope(kernel), buffer).front();
    const std::vector<Axis> axes = *packed_axes(read);
    KernelBuffer& argument = *std::ranges::find(kernel.arguments, buffer, &KernelBuffer::name);
    Packing packing{{}, argument.shape, read.access->indices};
    Shape subscripts;
    for (const Axis& axis : axes) {
        packing.axes.push_back(axis.variable);
        subscripts.push_back(Index::variable(axis.variable));
    }
    argument.shape = extents_of(axes);
    argument.packing = std::move(packing);
    rewrite_accesses(kernel.body, buffer, [&](Access& access) { access.indices = subscripts; });
}

Refusal SoftwarePrefetch::check(const Kernel& kernel) const {
    const Site site = locate(kernel, loop);
    if (Refusal refusal = require_loop(site.statement())) return refusal;
    const bool is_scratch = kernel.device == Device::Local && site.scope.buffers.contains(buffer) &&
                            site.scope.buffers.at(buffer)->space == MemorySpace::Global;
    if (!is_scratch && std::ranges::count(kernel.arguments, buffer, &KernelBuffer::name) == 0)
        return refuse("{} is not an argument, nor scratch that is in scope on a CPU", buffer);
    return require_in_scope(offset, site.scope.inside(site.statement()));
}

void SoftwarePrefetch::apply(Kernel& kernel) const {
    const Position first{position_of(kernel, loop).loop().body, 0};
    first.insert(0, {{0, Prefetch{buffer, offset}}});
    number_statements(kernel);
}

}  // namespace Mln
