// One graph of a plan as its file or its package gives it, before it is checked against the plan or joins others.
#pragma once

#include "frontend/custom/supplied.hpp"
#include "frontend/import/boundary.hpp"
#include "frontend/model.hpp"

namespace Mln {

struct ImportedPart {
    Model model;
    Import::BoundaryNames names;
    std::vector<std::string> paths;  ///< Of its modules, under "model".
};

/// Reads a model file. With `Several` entrypoints, what the plan names need not be in the first, nor in this file.
ImportedPart import_part(const Plan& plan, const Path& file, const SuppliedOperators& supplied,
                         Import::Entrypoints entrypoints);

/// Whether a manifest gives any of the policies. Those of flags fit every model.
bool has_written_policy(const Plan& plan);

/// Each once, though entrypoints and tied parameters repeat them.
std::vector<ExpectedWeight> expected_weights(const Graph& graph);

}  // namespace Mln
