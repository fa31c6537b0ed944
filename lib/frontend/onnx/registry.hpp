// Every ONNX operator that mlnc imports, and those that it refuses for a reason.
#pragma once

#include "frontend/onnx/call.hpp"

namespace Mln::Onnx {

/// Of ONNX's own domain. A later one may change what any operator means.
constexpr int64_t newest_opset = 29;

/// As a Rule, for operators that take or give more than tensors.
struct ItemRule {
    std::string name;
    int64_t since;
    std::function<Items(const NodeCall&)> import;
    std::string limits;
};

using ItemRules = std::vector<ItemRule>;

ItemRules constant_rules();
ItemRules control_rules();
ItemRules sequence_rules();

/// By name, and then by the oldest opset.
const std::map<std::string, std::map<int64_t, ItemRule>>& all_rules();

struct Refusal {
    std::vector<std::string> names;
    std::string reason;
};

const std::vector<Refusal>& refusals();

/// Throws Unsupported, with the reason, if there is none for the version that `opsets` gives its domain.
const ItemRule& rule_for(const Operation& operation, const Opsets& opsets);

}  // namespace Mln::Onnx
