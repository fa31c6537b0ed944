// The [policies] section.
#include <algorithm>
#include <array>
#include <utility>

#include "manifest/faults.hpp"
#include "manifest/flags.hpp"
#include "manifest/sections.hpp"
#include "support/letter_case.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

Located<DType> read_dtype(const Entry& entry) {
    const std::vector<std::string> names = policy_dtypes();
    return {*parse_dtype(entry.choice(names, respell)), entry.location};
}

void read_backend(const Entry& table, Policy& policy) {
    const auto device = [&](const Entry& entry) {
        const std::string name = entry.choice({"local", "cpu", "cuda", "cuda-sim"}, respell);
        policy.device = {name.starts_with("cuda") ? Device::Cuda : Device::Local, entry.location};
        policy.simulated = name == "cuda-sim";
    };
    const auto ordinal = [&](const Entry& entry) {
        policy.ordinal = {static_cast<int>(entry.integer(0, INT32_MAX)), entry.location};
    };
    read_table(table, {{"device", device}, {"ordinal", ordinal}});
}

void check_pattern(const Entry& rule) {
    for (const std::string& segment : segments_of(rule.key)) {
        if (segment.empty())
            rule.fail_at_key(fmt::format("policy {} has an empty segment", quote(rule.key)),
                             "write names with one dot between them, as in \"model.fc\"");
        if (segment != "*" && segment.find('*') != std::string::npos)
            rule.fail_at_key(fmt::format("policy {} has a * inside a segment", quote(rule.key)),
                             "* stands for one whole segment, and a policy already covers all that is below its path");
    }
}

/// TOML reads [policies.model.fc] as a table "fc" within the policy for "model".
void explain_unknown(const Entry& rule, const Entry& unknown) {
    if (unknown.key == "device" || unknown.key == "ordinal")
        unknown.fail_at_key(unknown.key + " belongs to a policy's backend",
                            fmt::format("put it under [policies.{}.backend]", quote(rule.key)));
    if (std::ranges::count(std::array{"format", "scope", "lifetime", "update", "volatile"}, unknown.key) > 0)
        unknown.fail_at_key(unknown.key + " belongs to a scheme",
                            fmt::format("put it under [[policies.{}.schemes]]", quote(rule.key)));
    std::string path = rule.key;
    for (const Entry* part = &unknown; part->kind == Entry::Kind::Table && part->key != "backend";
         part = &part->children.front()) {
        path += "." + part->key;
        if (part->children.empty()) break;
    }
    if (path != rule.key)
        unknown.fail_at_key("a policy's path must be one quoted key", fmt::format("write [policies.{}]", quote(path)));
}

Policy read_policy(const Entry& rule) {
    Policy policy;
    read_table(rule,
               {{"dtype", [&](const Entry& entry) { policy.dtype = read_dtype(entry); }},
                {"exact", [&](const Entry& entry) { policy.exact = {entry.boolean(), entry.location}; }},
                {"winograd", [&](const Entry& entry) { policy.winograd = {entry.boolean(), entry.location}; }},
                {"backend", [&](const Entry& entry) { read_backend(entry, policy); }},
                {"schemes", [&](const Entry& array) { policy.schemes = {read_schemes(array), array.key_location}; }}},
               {}, [&](const Entry& unknown) { explain_unknown(rule, unknown); });
    return policy;
}

}  // namespace

std::vector<std::string> policy_dtypes() {
    return {"f32", "f16", "bf16", "i32", "i16", "i8", "i4", "u32", "u8", "u4"};
}

std::string respell(const std::string& word) {
    static constexpr std::pair<std::string_view, std::string_view> prefixes[] = {
        {"torch.", ""},    {"np.", ""},       {"bfloat", "bf"}, {"float", "f"},  {"fp", "f"},
        {"uint", "u"},     {"int", "i"},      {"half", "f16"},  {"gpu", "cuda"}, {"nvidia", "cuda"},
        {"host", "local"}, {"double", "f32"}, {"f64", "f32"},   {"i64", "i32"},  {"u64", "u32"},
    };
    std::string ours = lower_case(word);
    for (const auto& [theirs, replacement] : prefixes)
        if (ours.starts_with(theirs)) ours.replace(0, theirs.size(), replacement);
    return ours == "f" ? "f32" : ours;
}

std::vector<PolicyRule> read_policies(const Entry& table) {
    std::vector<PolicyRule> rules;
    read_members(table, [&](const Entry& rule) {
        if (rule.kind != Entry::Kind::Table)
            rule.fail_at_key(rule.name + " must be a table",
                             "put a policy's keys under a header with its module path, as in [policies.\"model\"]");
        Faults faults;
        faults.attempt([&] { check_pattern(rule); });
        faults.attempt([&] { rules.push_back({{rule.key, rule.key_location}, read_policy(rule)}); });
        faults.raise();
    });
    return rules;
}

}  // namespace Mln
