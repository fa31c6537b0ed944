// The readers of a manifest's larger sections. Each throws one Error for all the faults that it finds.
#pragma once

#include "manifest/entry.hpp"
#include "manifest/plan.hpp"

namespace Mln {

/// A model file's dimensions may have any name, and may be 0. A package's are identifiers, and positive.
enum class GraphSource { Package, ModelFile, Both };

std::vector<PolicyRule> read_policies(const Entry& table);
std::vector<Scheme> read_schemes(const Entry& array);
std::vector<DimensionPlan> read_dimensions(const Entry& table, GraphSource source);
std::vector<InputPlan> read_inputs(const Entry& table);
std::vector<StatePlan> read_state(const Entry& table);
BudgetPlan read_budget(const Entry& table);
/// Relative paths start at `folder`.
CalibrationPlan read_calibration(const Entry& table, const Path& folder);

/// The string with `${NAME}`, `${NAME:-fallback}` and a leading `~/` expanded.
std::string read_expanded(const Entry& entry);

inline Located<std::string> read_located(const Entry& entry) {
    return {entry.string(), entry.location};
}

/// Whether any of its graphs is one.
bool has_model_file(const Plan& plan);

}  // namespace Mln
