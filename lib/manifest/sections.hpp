// The readers of a manifest's larger sections. Each throws one Error for all the faults that it finds.
#pragma once

#include "manifest/entry.hpp"
#include "manifest/plan.hpp"

namespace Mln {

std::vector<PolicyRule> read_policies(const Entry& table);
std::vector<DimensionPlan> read_dimensions(const Entry& table);

/// The string with `${NAME}`, `${NAME:-fallback}` and a leading `~/` expanded.
std::string read_expanded(const Entry& entry);

inline Located<std::string> read_located(const Entry& entry) {
    return {entry.string(), entry.location};
}

}  // namespace Mln
