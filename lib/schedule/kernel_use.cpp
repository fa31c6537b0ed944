#include "schedule/kernel_use.hpp"

#include <algorithm>

#include "loop/custom_call.hpp"
#include "loop/walk.hpp"
#include "schedule/scratch_overlay.hpp"

namespace Mln {
namespace {

/// Decides whether an operand and a result may be the same memory.
struct Overlay {
    const KernelBuffer &result, &operand;

    /// `stage` is the only one that touches both.
    bool is_safe_in_stage(const Block& body, size_t stage) const {
        if (const If* versions = versions_of(body))
            return is_safe_in_stage(versions->then_block, stage) && is_safe_in_stage(versions->else_block, stage);
        return stage >= body.size() || is_safe(std::span(body).subspan(stage, 1));
    }

    bool touches_either(const Statement& statement) const {
        const std::set<std::string> names = buffers_accessed(statement);
        return names.contains(result.name) || names.contains(operand.name);
    }

    /// Iterations of maps write different elements. So it is enough that each reads just the one that it then writes.
    bool is_safe(std::span<const Statement> block) const {
        std::vector<const Statement*> touching;
        for (const Statement& statement : block)
            if (touches_either(statement)) touching.push_back(&statement);
        if (touching.empty()) return true;
        if (const auto* loop = touching.front()->as<Loop>(); loop && touching.size() == 1)
            return loop->kind == LoopKind::Map && is_safe(loop->body);
        if (const auto* branch = touching.front()->as<If>(); branch && touching.size() == 1)
            return is_safe(branch->then_block) && is_safe(branch->else_block);
        const auto* store = touching.back()->as<Store>();
        if (!store || store->target.buffer != result.name) return false;
        const Index address = address_of(result, store->target.indices);
        return std::ranges::all_of(touching, [&](const Statement* statement) {
            bool safe = !statement->as<Loop>() && !statement->as<If>();
            for_each_access(*statement, [&](const Access& access, Use) {
                if (access.buffer == result.name) safe = safe && &access == &store->target;
                if (access.buffer == operand.name) safe = safe && address_of(operand, access.indices) == address;
            });
            return safe;
        });
    }
};

std::vector<KernelUse::Overwrite> overwrites_of(const Kernel& kernel, std::span<const Stages> stages) {
    std::vector<KernelUse::Overwrite> overwrites;
    for (size_t result = 0; result < stages.size(); ++result) {
        for (size_t operand = 0; operand < stages.size(); ++operand) {
            const Overlay overlay{kernel.arguments[result], kernel.arguments[operand]};
            if (overlay.result.role == Role::Output && overlay.operand.role == Role::Input &&
                bits_of(overlay.result.dtype) == bits_of(overlay.operand.dtype) &&
                stages[operand].last == stages[result].first &&
                overlay.is_safe_in_stage(kernel.body, stages[result].first))
                overwrites.push_back({result, operand});
        }
    }
    return overwrites;
}

/// Those in the workspace that are not a worker's own.
std::set<std::string> shared_temporaries(const Kernel& kernel) {
    std::set<std::string> names;
    walk_scoped(kernel.body, Scope(kernel), [&](const Statement& statement, const Scope& scope) {
        const auto* allocate = statement.as<Allocate>();
        const auto is_parallel = [](const Statement* loop) { return loop->as<Loop>()->binding == Binding::Parallel; };
        if (allocate && allocate->buffer.space == MemorySpace::Global && std::ranges::none_of(scope.loops, is_parallel))
            names.insert(allocate->buffer.name);
    });
    return names;
}

}  // namespace

KernelUse use_of(const Kernel& kernel) {
    KernelUse use{.scratch = scratch_of(kernel), .device = kernel.device};
    use.arguments.resize(kernel.arguments.size());
    // Nothing is known of the order in which a custom operator reads and writes.
    if (kernel.device != Device::Local || is_custom(kernel)) return use;

    const std::map<std::string, Stages> stages = stages_of_buffers(kernel.body);
    const std::set<std::string> shared = shared_temporaries(kernel);
    std::optional<Stages> temporaries;
    for (const auto& [name, own] : stages) {
        use.stages = std::max(use.stages, own.last + 1);
        const auto argument = std::ranges::find(kernel.arguments, name, &KernelBuffer::name);
        if (argument != kernel.arguments.end())
            use.arguments[argument - kernel.arguments.begin()] = own;
        else if (shared.contains(name))
            temporaries = own.joined(temporaries.value_or(own));
    }
    use.temporaries = temporaries.value_or(Stages{});
    use.overwrites = overwrites_of(kernel, use.arguments);
    for (size_t i = 0; temporaries && i < kernel.arguments.size(); ++i)
        if (kernel.arguments[i].role == Role::Input && use.arguments[i].last == temporaries->first &&
            converts_slab_by_slab(kernel, use.scratch, kernel.arguments[i], temporaries->first))
            use.converted = i;
    return use;
}

}  // namespace Mln
