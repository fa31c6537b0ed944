#include "schedule/memory_plan.hpp"

#include <algorithm>

#include "loop/edit.hpp"
#include "loop/scratch.hpp"

namespace Mln {
namespace {

/// A buffer with the top-level statements that it lives through. A branch or loop counts as one statement.
struct Tenant {
    Host::Buffer* buffer;
    Index bytes;
    int64_t most_bytes = 0;
    size_t first = SIZE_MAX, last = 0;
    int64_t offset = 0;  ///< When every buffer has its most bytes.

    bool meets(const Tenant& other) const { return first <= other.last && other.first <= last; }
};

/// Gives each call of a kernel with temporaries a buffer for them.
void add_scratch(Host::Function& function, const std::map<std::string, Scratch>& scratches,
                 std::span<const Dimension> dimensions) {
    const Ranges ranges(dimensions);
    int count = 0;
    Host::walk_mutable(function.body, [&](Host::Statement& statement) {
        auto* call = std::get_if<Host::Call>(&statement.node);
        if (!call) return;
        const Scratch& scratch = scratches.at(call->kernel);
        function.worker_bytes =
            ranges.simplify(max(function.worker_bytes, bound_in_advance(scratch.worker_bytes, dimensions)));
        if (scratch.shared_bytes == 0 || !call->scratch.empty()) return;
        call->scratch = fmt::format("scratch{}", ++count);
        function.buffers.push_back({call->scratch, DType::UInt8, {scratch.shared_bytes}});
    });
}

std::vector<Tenant> tenants_of(Host::Function& function, std::span<const Dimension> dimensions) {
    const Ranges ranges(dimensions);
    std::vector<Tenant> tenants;
    std::map<std::string, size_t> owners;
    for (Host::Buffer& buffer : function.buffers) {
        if (buffer.storage == Host::Storage::View && owners.contains(buffer.source))
            owners[buffer.name] = owners[buffer.source];
        if (buffer.storage != Host::Storage::Workspace) continue;
        owners[buffer.name] = tenants.size();
        const Index bytes = ranges.simplify(bound_in_advance(aligned_bytes(buffer.dtype, buffer.shape), dimensions));
        tenants.push_back({&buffer, bytes, ranges.upper_bound(bytes).value()});
    }
    for (size_t time = 0; time < function.body.size(); ++time) {
        Host::walk({function.body[time]}, [&](const Host::Statement& statement) {
            for (const std::string& name : Host::buffers_of(statement)) {
                if (!owners.contains(name)) continue;
                Tenant& tenant = tenants[owners[name]];
                tenant.first = std::min(tenant.first, time);
                tenant.last = time;
            }
        });
    }
    return tenants;
}

/// Largest first, each into the lowest gap that stays free for as long as it lives. Leaves them sorted by offset.
void pack(std::vector<Tenant>& tenants) {
    std::ranges::sort(tenants, {}, [](const Tenant& each) { return std::pair(-each.most_bytes, each.buffer); });
    std::vector<const Tenant*> placed;
    for (Tenant& tenant : tenants) {
        for (const Tenant* other : placed) {
            if (other->offset >= tenant.offset + tenant.most_bytes) break;
            if (other->meets(tenant)) tenant.offset = std::max(tenant.offset, other->offset + other->most_bytes);
        }
        placed.insert(std::ranges::upper_bound(placed, tenant.offset, {}, &Tenant::offset), &tenant);
    }
    std::ranges::sort(tenants, {}, [](const Tenant& each) { return std::pair(each.offset, each.buffer); });
}

/// The highest of some ends. One that the ranges cannot pick out becomes a named size, so that it is worked out once.
Index highest(const std::vector<Index>& ends, Host::Function& function, const Ranges& ranges, NameSupply& names) {
    std::vector<Index> contenders;
    for (const Index& end : ends) {
        if (std::ranges::any_of(contenders, [&](const Index& other) { return ranges.proves_at_most(end, other); }))
            continue;
        std::erase_if(contenders, [&](const Index& other) { return ranges.proves_at_most(other, end); });
        contenders.push_back(end);
    }
    if (contenders.size() < 2) return contenders.empty() ? 0 : contenders.front();
    Index value = contenders.back();
    for (const Index& contender : contenders) value = max(value, contender);
    const auto known = std::ranges::find(function.sizes, value, &Host::Size::value);
    if (known != function.sizes.end()) return Index::variable(known->name);
    function.sizes.push_back({names.fresh(fmt::format("offset{}", function.sizes.size())), value});
    return Index::variable(function.sizes.back().name);
}

/// Keeps the order that packing found, and lets each buffer rest on those below it at their actual sizes.
void settle(const std::vector<Tenant>& tenants, Host::Function& function, const Program& program) {
    const Ranges ranges(program.dimensions);
    NameSupply names(Kernel{.dimensions = program.dimensions});
    std::vector<Index> all_ends;
    for (const Tenant& tenant : tenants) {
        std::vector<Index> below;
        for (size_t i = 0; i < all_ends.size(); ++i)
            if (tenants[i].meets(tenant)) below.push_back(all_ends[i]);
        tenant.buffer->place = highest(below, function, ranges, names);
        all_ends.push_back(*tenant.buffer->place + tenant.bytes);
    }
    function.shared_bytes = highest(all_ends, function, ranges, names);
}

}  // namespace

void plan_memory(Program& program) {
    std::map<std::string, Scratch> scratches;
    for (const Kernel& kernel : program.kernels) scratches[kernel.name] = scratch_of(kernel);
    for (Host::Function& function : program.functions) {
        add_scratch(function, scratches, program.dimensions);
        std::vector<Tenant> tenants = tenants_of(function, program.dimensions);
        pack(tenants);
        settle(tenants, function, program);
    }
}

int64_t bound_of(const Index& index, const Program& program, const Host::Function& function) {
    const Ranges ranges(program.dimensions);
    std::map<std::string, Index> sizes;
    const auto bound = [&](const Index& value) { return ranges.upper_bound(value.substitute(sizes)).value(); };
    for (const Host::Size& size : function.sizes) sizes[size.name] = bound(size.value);
    return bound(index);
}

}  // namespace Mln
