#include "schedule/memory_plan.hpp"

#include <mln/c/abi.h>

#include <algorithm>
#include <unordered_map>

#include "loop/edit.hpp"
#include "loop/scratch.hpp"
#include "schedule/placement.hpp"

namespace Mln {
namespace {

/// A buffer with the statements that it lives through, counted in the order of the text.
struct Tenant {
    Host::Buffer* buffer;
    Index bytes;
    int64_t most_bytes = 0;
    size_t first = SIZE_MAX, last = 0;
    std::optional<int64_t> offset;          ///< When every buffer has its most bytes.
    std::vector<const Tenant*> neighbours;  ///< Those that live at some time at which it does.
};

using Owners = std::map<std::string, Tenant*>;

/// Gives the tenants that the block uses.
std::vector<Tenant*> note_uses(const Host::Block& block, const Owners& owners, size_t& time) {
    std::vector<Tenant*> used;
    const auto inside = [&](const Host::Block& inner) {
        std::ranges::copy(note_uses(inner, owners, time), std::back_inserter(used));
    };
    for (const Host::Statement& statement : block) {
        const size_t start = ++time, own = used.size();
        for (const std::string& name : Host::buffers_of(statement)) {
            if (!owners.contains(name)) continue;
            Tenant& tenant = *used.emplace_back(owners.at(name));
            tenant.first = std::min(tenant.first, time);
            tenant.last = time;
        }
        if (const auto* branch = std::get_if<Host::Branch>(&statement.node)) {
            inside(branch->then_block);
            inside(branch->else_block);
        } else if (const auto* loop = std::get_if<Host::While>(&statement.node)) {
            inside(loop->test);
            inside(loop->body);
            // What comes from before the loop is needed again in its next turn.
            for (Tenant* tenant : std::span(used).subspan(own))
                if (tenant->first <= start) tenant->last = time;
        }
    }
    return used;
}

template <typename Key>
std::vector<Tenant*> sorted(std::vector<Tenant>& tenants, Key key) {
    std::vector<Tenant*> order;
    order.reserve(tenants.size());
    for (Tenant& tenant : tenants) order.push_back(&tenant);
    std::ranges::sort(order, {}, [&](const Tenant* each) { return std::pair(key(*each), each); });
    return order;
}

void find_neighbours(std::vector<Tenant>& tenants) {
    std::vector<Tenant*> living;
    for (Tenant* tenant : sorted(tenants, std::mem_fn(&Tenant::first))) {
        std::erase_if(living, [&](const Tenant* other) { return other->last < tenant->first; });
        for (Tenant* other : living) {
            other->neighbours.push_back(tenant);
            tenant->neighbours.push_back(other);
        }
        living.push_back(tenant);
    }
}

struct KernelScratch {
    Scratch scratch;
    Device device;
};

/// Gives each call of a kernel with temporaries a buffer for them.
void add_scratch(Host::Function& function, const std::map<std::string, KernelScratch>& scratches,
                 std::span<const Dimension> dimensions) {
    const Ranges ranges(dimensions);
    int count = 0;
    Host::walk_mutable(function.body, [&](Host::Statement& statement) {
        auto* call = std::get_if<Host::Call>(&statement.node);
        if (!call) return;
        const auto& [scratch, device] = scratches.at(call->kernel);
        function.worker_bytes =
            ranges.simplify(max(function.worker_bytes, bound_in_advance(scratch.worker_bytes, dimensions)));
        if (scratch.shared_bytes == 0 || !call->scratch.empty()) return;
        call->scratch = fmt::format("scratch{}", ++count);
        function.buffers.push_back(
            {.name = call->scratch, .dtype = DType::UInt8, .shape = {scratch.shared_bytes}, .device = device});
    });
}

std::vector<Tenant> tenants_of(Host::Function& function, Device device, std::span<const Dimension> dimensions) {
    const Ranges ranges(dimensions);
    std::vector<Tenant> tenants;
    tenants.reserve(function.buffers.size());  // So that they stay where `owners` points.
    Owners owners;
    for (Host::Buffer& buffer : function.buffers) {
        if (buffer.storage == Host::Storage::View && owners.contains(buffer.source))
            owners[buffer.name] = owners[buffer.source];
        if (buffer.storage != Host::Storage::Workspace || buffer.device != device) continue;
        // An extent may be negative in an arm that is not taken, or before its check. That must not move the others.
        const Index needed = bound_in_advance(aligned_bytes(buffer.dtype, buffer.shape), dimensions);
        const Index bytes = ranges.simplify(max(needed, 0));
        owners[buffer.name] = &tenants.emplace_back(Tenant{&buffer, bytes, ranges.upper_bound(bytes).value()});
    }
    size_t time = 0;
    note_uses(function.body, owners, time);
    return tenants;
}

/// Largest first, each into the lowest gap that stays free for as long as it lives.
void pack(std::vector<Tenant>& tenants) {
    for (Tenant* tenant : sorted(tenants, [](const Tenant& each) { return -each.most_bytes; })) {
        std::vector<std::pair<int64_t, int64_t>> taken;
        for (const Tenant* other : tenant->neighbours)
            if (other->offset) taken.emplace_back(*other->offset, *other->offset + other->most_bytes);
        std::ranges::sort(taken);
        int64_t offset = 0;
        for (const auto& [begin, end] : taken) {
            if (begin >= offset + tenant->most_bytes) break;
            offset = std::max(offset, end);
        }
        tenant->offset = offset;
    }
}

/// Keeps the order that packing found, and lets each buffer rest on those below it at their actual sizes.
class Settler {
public:
    /// The bytes below `floor` stay free.
    Settler(Host::Function& function, const Program& program, int64_t floor)
        : function_(function),
          floor_(floor),
          ranges_(program.dimensions),
          names_(Kernel{.dimensions = program.dimensions}) {
        for (const Dimension& each : program.dimensions) largest_[each.name] = each.max;
    }

    /// Gives the size of the workspace.
    Index settle(std::vector<Tenant>& tenants) {
        std::vector<const Tenant*> all;
        for (const Tenant* tenant : sorted(tenants, std::mem_fn(&Tenant::offset))) {
            tenant->buffer->place = top_of(tenant->neighbours);
            ends_[tenant] = end_at(*tenant->buffer->place + tenant->bytes);
            all.push_back(tenant);
        }
        return top_of(all);
    }

private:
    /// Where a buffer ends, with what tells quickly that two such cannot be ordered.
    struct End {
        Index value;
        std::string base;     ///< The named size that it counts from, if any.
        int64_t largest = 0;  ///< How far beyond that it lies at the largest dimensions.
    };

    End end_at(const Index& value) const {
        End end{value};
        std::map<std::string, int64_t> point;
        for (const std::string& name : value.variables()) {
            const bool is_dimension = largest_.contains(name);
            if (!is_dimension) end.base = name;
            point[name] = is_dimension ? largest_.at(name) : 0;
        }
        end.largest = value.evaluate(point);
        return end;
    }

    /// The highest end of those that have settled. One that the ranges cannot pick out becomes a named size, so that
    /// it is worked out once.
    Index top_of(std::span<const Tenant* const> tenants) {
        std::vector<const End*> contenders;
        for (const Tenant* tenant : tenants) {
            const auto end = ends_.find(tenant);
            if (end == ends_.end()) continue;
            if (std::ranges::any_of(contenders, [&](const End* other) { return at_most(end->second, *other); }))
                continue;
            std::erase_if(contenders, [&](const End* other) { return at_most(*other, end->second); });
            contenders.push_back(&end->second);
        }
        if (contenders.size() < 2) return contenders.empty() ? floor_ : contenders.front()->value;
        Index value = contenders.back()->value;
        for (const End* contender : contenders) value = max(value, contender->value);
        const auto [named, is_new] = sizes_.try_emplace(value.text());
        if (is_new) {
            named->second = names_.fresh(fmt::format("offset{}", function_.sizes.size()));
            function_.sizes.push_back({named->second, value});
        }
        return Index::variable(named->second);
    }

    /// A proof that fails takes long, so what the largest dimensions refute, or a named size hides, is not tried.
    bool at_most(const End& a, const End& b) const {
        if (a.largest > b.largest || a.base != b.base) return false;
        return (a.value.constant() && b.value.constant()) || ranges_.proves_at_most(a.value, b.value);
    }

    Host::Function& function_;
    int64_t floor_;
    Ranges ranges_;
    std::map<std::string, int64_t> largest_;
    NameSupply names_;
    std::unordered_map<const Tenant*, End> ends_;
    std::map<std::string, std::string> sizes_;  ///< Names, by the text of their values.
};

Index plan_workspace(Host::Function& function, Device device, const Program& program) {
    std::vector<Tenant> tenants = tenants_of(function, device, program.dimensions);
    find_neighbours(tenants);
    pack(tenants);
    return Settler(function, program, device == Device::Cuda ? MLN_ALIGNMENT : 0).settle(tenants);
}

}  // namespace

void plan_memory(Program& program) {
    std::map<std::string, KernelScratch> scratches;
    for (const Kernel& kernel : program.kernels) scratches[kernel.name] = {scratch_of(kernel), kernel.device};
    for (Host::Function& function : program.functions) {
        add_scratch(function, scratches, program.dimensions);
        function.shared_bytes = plan_workspace(function, Device::Local, program);
        if (uses_gpu(program)) function.device_bytes = plan_workspace(function, Device::Cuda, program);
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
