#include "schedule/scratch_overlay.hpp"

#include <algorithm>

#include "loop/stages.hpp"
#include "loop/walk.hpp"

namespace Mln {
namespace {

int64_t element_bytes(const KernelBuffer& buffer) {
    return bits_of(buffer.dtype) / 8;
}

Index byte_of(const KernelBuffer& buffer, const Occurrence& access) {
    return address_of(buffer, access.access->indices) * element_bytes(buffer);
}

bool is_read_before_written(const Block& body, const KernelBuffer& operand, const KernelBuffer& temporary) {
    bool is_written = false;
    for (const Statement& statement : body) {
        const std::set<std::string> names = buffers_accessed(statement);
        is_written = is_written || names.contains(temporary.name);
        if (is_written && names.contains(operand.name)) return false;
    }
    return true;
}

struct Conversion {
    const Kernel& kernel;
    const Scratch& scratch;
    const KernelBuffer& operand;
    size_t stage;

    bool is_safe(const Block& body) const {
        if (const If* versions = versions_of(body))
            return is_safe(versions->then_block) && is_safe(versions->else_block);
        if (stage >= body.size()) return true;
        const Loop* loop = body[stage].as<Loop>();
        if (!loop || loop->kind != LoopKind::Map || loop->begin != 0) return false;
        if (loop->binding != Binding::Serial && loop->binding != Binding::Parallel) return false;
        return std::ranges::any_of(std::span(body).first(stage), [&](const Statement& each) {
            const auto offset = scratch.offsets.find(each.id);
            return offset != scratch.offsets.end() && offset->second == 0 &&
                   keeps_to_slabs(body[stage], each.as<Allocate>()->buffer);
        });
    }

    /// The temporary must hold all the slabs, so that the others lie beyond what is read.
    bool keeps_to_slabs(const Statement& map, const KernelBuffer& temporary) const {
        const Loop& loop = *map.as<Loop>();
        if (!is_read_before_written(loop.body, operand, temporary)) return false;
        std::optional<Scope> scope;
        walk_scoped(kernel.body, Scope(kernel), [&](const Statement& each, const Scope& around) {
            if (&each == &map) scope = around;
        });
        const std::vector<Occurrence> writes = occurrences({&map, 1}, scope.value(), temporary.name);
        if (writes.empty()) return false;
        const int64_t slab = byte_of(temporary, writes.front()).slope(loop.variable).value_or(0).constant().value_or(0);
        const auto stays_inside = [&](const KernelBuffer& buffer) {
            return std::ranges::all_of(occurrences({&map, 1}, *scope, buffer.name), [&](const Occurrence& access) {
                const Ranges& ranges = access.scope.ranges;
                const Index within = ranges.simplify(byte_of(buffer, access)) - Index::variable(loop.variable) * slab;
                return ranges.proves_at_most(0, within) && ranges.proves_at_most(within + element_bytes(buffer), slab);
            });
        };
        return slab > 0 && stays_inside(operand) && stays_inside(temporary) &&
               scope->ranges.proves_at_most(loop.end * slab, span_of(temporary) * element_bytes(temporary));
    }
};

}  // namespace

bool converts_slab_by_slab(const Kernel& kernel, const Scratch& scratch, const KernelBuffer& operand, size_t stage) {
    return Conversion{kernel, scratch, operand, stage}.is_safe(kernel.body);
}

}  // namespace Mln
