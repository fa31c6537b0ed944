#include "frontend/policy_paths.hpp"

#include <algorithm>

#include "frontend/formats/ports.hpp"
#include "manifest/faults.hpp"

namespace Mln {
namespace {

/// The path of an input or output exists only for a policy that has nothing but schemes or a width for those.
bool may_name_port(const PolicyRule& rule) {
    const Policy& policy = rule.policy;
    const bool has_width =
        policy.dtype && (policy.dtype->value == DType::Int32 || policy.dtype->value == DType::UInt32);
    const auto is_for_ports = [](const Scheme& scheme) {
        const auto needs_module = [](SchemeSubject subject) {
            return subject == SchemeSubject::Weights || subject == SchemeSubject::Activations;
        };
        return !std::ranges::all_of(scheme.subjects, needs_module) || is_flag(scheme.format.location);
    };
    return (policy.schemes || has_width) &&
           (!policy.schemes || std::ranges::all_of(policy.schemes->value, is_for_ports)) &&
           (!policy.dtype || has_width) && !policy.exact && !policy.winograd &&
           (!policy.device || is_flag(policy.device->location));
}

}  // namespace

void check_paths(std::span<const PolicyRule> rules, const Graph& graph, std::vector<std::string> paths) {
    std::vector<PolicyRule> for_modules, for_ports;
    for (const PolicyRule& rule : rules) (may_name_port(rule) ? for_ports : for_modules).push_back(rule);
    Faults faults;
    faults.attempt([&] { check_policy_paths(for_modules, paths); });
    for (const SchemeSubject side : {SchemeSubject::Inputs, SchemeSubject::Outputs})
        for (const Node* port : ports_of(graph, side)) paths.push_back(port_path(*port));
    std::ranges::move(state_paths(graph), std::back_inserter(paths));
    faults.attempt([&] { check_policy_paths(for_ports, paths); });
    faults.raise();
}

}  // namespace Mln
