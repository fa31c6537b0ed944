// The custom operators that a build's providers supply, and how they come into a graph.
#pragma once

#include "frontend/custom/shape_rule.hpp"
#include "frontend/import/builder.hpp"

namespace Mln {

/// By default there are none.
struct SuppliedOperators {
    std::function<bool(const std::string& name)> contains = [](const std::string&) { return false; };
    /// Runs the shape rule of one that it contains.
    std::function<RuleAnswer(const std::string& name, const RuleQuestion&)> ask;
};

/// A note for the refusal of an operator that a provider could supply under that name.
std::string how_to_supply(const std::string& name);

/// Adds the CUSTOM node that the operator's shape rule calls for. Throws Error if the rule refuses.
Import::Tensors add_custom(Import::Builder& builder, const SuppliedOperators& supplied, const std::string& name,
                           const CustomAttributes& options, std::span<const std::optional<Import::Tensor>> inputs,
                           size_t output_count);

/// A package states the results of its CUSTOM nodes itself. Throws Error unless their shape rules agree, and adds
/// checks for what only the dimensions' values decide.
void check_custom_nodes(Graph& graph, const SuppliedOperators& supplied);

/// As `load_model(plan)`, for a model that may use these operators.
Model load_model(const Plan& plan, const SuppliedOperators& supplied);

}  // namespace Mln
