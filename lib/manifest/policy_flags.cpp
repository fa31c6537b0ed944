#include "manifest/policy_flags.hpp"

#include <algorithm>
#include <utility>

#include "manifest/flags.hpp"

namespace Mln {
namespace {

/// The policy of "*", which covers every path.
Policy& widest_policy(std::vector<PolicyRule>& rules, const Location& flag) {
    const auto found = std::ranges::find(rules, "*", [](const PolicyRule& rule) { return rule.path.value; });
    return (found != rules.end() ? *found : rules.emplace_back(PolicyRule{{"*", flag}})).policy;
}

/// The scheme that is for the weights alone, which is made if there is none.
Scheme& weights_scheme(std::vector<Scheme>& schemes) {
    Scheme own;
    for (Scheme& scheme : schemes)
        if (std::erase(scheme.subjects, SchemeSubject::Weights) > 0)
            own.is_volatile = std::exchange(scheme.is_volatile, std::nullopt);
    std::erase_if(schemes, [](const Scheme& scheme) { return scheme.subjects.empty(); });
    return schemes.emplace_back(std::move(own));
}

}  // namespace

std::string respell_format(const std::string& typed) {
    static constexpr std::pair<std::string_view, std::string_view> prefixes[] = {
        {"i8", "int8"}, {"i4", "q4"},   {"q8_", "q8"},  {"q4_k", "q4k"}, {"q4_1", "q4k"},
        {"q4_", "q4"},  {"q5_", "q5k"}, {"q6_", "q6k"}, {"8bit", "q8"},  {"4bit", "q4"},
    };
    std::string word = respell(typed);
    for (const auto& [theirs, ours] : prefixes)
        if (word.starts_with(theirs)) return std::string(ours);
    return word;
}

void set_dtype(std::vector<PolicyRule>& rules, std::optional<DType> dtype) {
    const Location flag{"--dtype"};
    for (PolicyRule& rule : rules) rule.policy.dtype.reset();
    if (dtype) widest_policy(rules, flag).dtype = {*dtype, flag};
}

void set_device(std::vector<PolicyRule>& rules, Device device) {
    const Location flag{"--device"};
    widest_policy(rules, flag);
    for (PolicyRule& rule : rules) rule.policy.device = {device, flag};
}

void set_format(std::vector<PolicyRule>& rules, const std::string& format) {
    const Location flag{"--format"};
    Policy& widest = widest_policy(rules, flag);
    if (!widest.schemes) widest.schemes.emplace().location = flag;
    const auto is_for_weights = [](const Scheme& scheme) { return scheme.subjects.front() == SchemeSubject::Weights; };
    for (PolicyRule& rule : rules) {
        if (!rule.policy.schemes) continue;
        std::vector<Scheme>& schemes = rule.policy.schemes->value;
        if (&rule.policy == &widest || std::ranges::any_of(schemes, is_for_weights))
            weights_scheme(schemes).format = {format, flag};
    }
}

}  // namespace Mln
