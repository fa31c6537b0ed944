// Loads the several graphs of a plan as the entrypoints of one model.
#pragma once

#include "frontend/custom/supplied.hpp"
#include "frontend/model.hpp"

namespace Mln {

/// What the manifest names need only be in one of them. The nodes have no policies yet. Throws Error.
Model assemble_model(const Plan& plan, const SuppliedOperators& supplied);

}  // namespace Mln
