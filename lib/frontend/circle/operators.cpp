#include "frontend/circle/operators.hpp"

#include "frontend/circle/rule.hpp"

namespace Mln::Circle {

#define MLN_FAMILY(name) Rules name##_rules();
#include "frontend/circle/families.def"
#undef MLN_FAMILY

namespace {

const std::map<std::string, Rule>& all_rules() {
    static const std::map<std::string, Rule> all = [] {
        std::map<std::string, Rule> rules;
#define MLN_FAMILY(family) \
    for (const Rule& rule : family##_rules()) rules.emplace(rule.name, rule);
#include "frontend/circle/families.def"
#undef MLN_FAMILY
        return rules;
    }();
    return all;
}

}  // namespace

const Rule* find_rule(const std::string& name) {
    const auto found = all_rules().find(name);
    return found == all_rules().end() ? nullptr : &found->second;
}

std::vector<std::pair<std::string, std::string>> operator_table() {
    std::vector<std::pair<std::string, std::string>> table;
    table.reserve(all_rules().size());
    for (const auto& [name, rule] : all_rules()) table.emplace_back(name, rule.limits);
    return table;
}

}  // namespace Mln::Circle
