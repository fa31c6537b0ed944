// The [assets] sections of a root and of all that it depends on.
#pragma once

#include "manifest/dependencies.hpp"

namespace Mln {

/// A package's entry replaces that of the same name in those that it depends on, which is then not read.
/// Throws one Error for all faults.
std::vector<AssetPlan> plan_assets(const PackageGraph& packages);

}  // namespace Mln
