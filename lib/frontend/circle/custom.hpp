// Imports a CUSTOM operator that a provider supplies.
#pragma once

#include "frontend/circle/rule.hpp"

namespace Mln::Circle {

/// Throws Unsupported if none does.
Rule custom_rule(const OperatorEntry& entry, const SuppliedOperators& supplied);

}  // namespace Mln::Circle
