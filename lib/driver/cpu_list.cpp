#include "driver/cpu_list.hpp"

#include <algorithm>

#include "manifest/faults.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

/// One that includes another never comes before it.
auto rank_of(const Target& target) {
    const CpuTraits& cpu = target.traits;
    return std::tuple(cpu.vector_bytes, cpu.has_byte_dot, target.features.size(), target.features, target.cpu);
}

}  // namespace

std::vector<Target> find_targets(const std::optional<std::string>& triple, std::span<const Located<std::string>> cpus,
                                 const std::function<void(const Diagnostic&)>& warn) {
    if (cpus.empty()) return {find_target(triple)};
    std::vector<Target> named;
    named.reserve(cpus.size());
    for (std::set<std::string> seen; const Located<std::string>& cpu : cpus) {
        named.push_back(located(cpu.location, [&] { return find_target(triple, cpu.value); }));
        if (!seen.insert(cpu.value).second)
            throw Error(Diagnostic{fmt::format("the CPU {} is listed twice", quote(cpu.value)), cpu.location});
        if (named.size() > 1 && named.back().traits.is_small)
            throw Error(Diagnostic{"a build for a microcontroller is for one CPU",
                                   cpu.location,
                                   {"code for cortex-m4 also runs on cortex-m7"}});
    }
    std::ranges::sort(named, {}, rank_of);

    std::vector<Target> targets;
    for (Target& target : named) {
        // "native" may turn out to be one of the others.
        if (std::ranges::count(targets, target.cpu, &Target::cpu) > 0) continue;
        if (targets.empty() || targets.back().features != target.features)
            targets.push_back(std::move(target));
        else
            warn(
                {fmt::format("{} gets no variant of its own, and runs the code for {}", target.cpu, targets.back().cpu),
                 {},
                 {"mlnc uses the same instructions on both"}});
    }
    return targets;
}

Target target_from_flags(const std::optional<std::string>& triple, std::span<const std::string> cpus) {
    if (cpus.size() > 1)
        throw Error(Diagnostic{"a kernel is scheduled for one CPU at a time", {}, {"give --cpu one name"}});
    return find_target(triple, cpus.empty() ? std::nullopt : std::optional(cpus.front()));
}

}  // namespace Mln
