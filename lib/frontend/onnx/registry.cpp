#include "frontend/onnx/registry.hpp"

#include <algorithm>

#include "frontend/custom/supplied.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {

#define MLN_FAMILY(name) Rules name##_rules();
#include "frontend/onnx/families.def"
#undef MLN_FAMILY

namespace {

ItemRule on_items(const Rule& rule) {
    const auto import = [of_tensors = rule.import](const NodeCall& call) {
        const Tensors results = of_tensors(call).tensors;
        return Items(results.begin(), results.end());
    };
    return {rule.name, rule.since, import, rule.limits};
}

std::map<std::string, std::map<int64_t, ItemRule>> collect_rules() {
    std::map<std::string, std::map<int64_t, ItemRule>> rules;
    const auto add = [&](const ItemRule& rule) {
        if (!rules[rule.name].emplace(rule.since, rule).second) bug("{} has two rules", rule.name);
    };
    for (const ItemRules& family : {constant_rules(), control_rules(), sequence_rules()})
        std::ranges::for_each(family, add);
#define MLN_FAMILY(name) std::ranges::for_each(name##_rules(), add, on_items);
#include "frontend/onnx/families.def"
#undef MLN_FAMILY
    return rules;
}

[[noreturn]] void refuse(const Operation& operation) {
    for (const Refusal& refusal : refusals())
        if (std::ranges::count(refusal.names, operation.type) > 0) unsupported("{}", refusal.reason);
    if (operation.domain == "com.microsoft.nchwc")
        unsupported("ONNX Runtime laid this operator out for one CPU; use the model from before that optimisation");
    if (!operation.overload.empty())
        unsupported("the model does not define the overload {} of this function", quote(operation.overload));
    throw Unsupported(Diagnostic{"mlnc does not support this operator", {}, {how_to_supply(operation.type)}});
}

}  // namespace

const std::map<std::string, std::map<int64_t, ItemRule>>& all_rules() {
    static const auto rules = collect_rules();
    return rules;
}

const std::vector<Refusal>& refusals() {
    static const std::vector<Refusal> all{
        {{"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"},
         "it draws random numbers, but a compiled model is a function of its inputs; make the noise an input, "
         "or supply the operator from a [build.native] provider"},
        {{"RegexFullMatch", "StringConcat", "StringNormalizer", "StringSplit"},
         "it works on strings, which mlnc does not have; prepare text outside the model"},
        {{"ImageDecoder"}, "it decodes a file, whose size has no bound; decode images outside the model"},
    };
    return all;
}

const ItemRule& rule_for(const Operation& operation, const Opsets& opsets) {
    const auto versions = all_rules().find(operation.type);
    if (versions == all_rules().end()) refuse(operation);
    const auto imported = opsets.find(operation.domain);
    if (imported == opsets.end()) fail("the model imports no opset of its domain");
    if (operation.domain.empty() && imported->second > newest_opset)
        unsupported("mlnc knows opsets up to {}, and the operator may have changed since", newest_opset);
    const auto later = versions->second.upper_bound(imported->second);
    if (later == versions->second.begin())
        unsupported("mlnc supports this operator from opset {} on; convert the model with onnx.version_converter",
                    later->first);
    return std::prev(later)->second;
}

}  // namespace Mln::Onnx
