// Runs the recipes of a program's constants.
#pragma once

#include "frontend/checkpoint/checkpoint.hpp"
#include "graph/graph.hpp"
#include "schedule/constant_plan.hpp"

namespace Mln {

/// Writes the weights as the plan lays them out. Compiled code makes each in bounded pieces, from the mapped
/// checkpoint.
void write_weights(const Path& path, const ConstantPlan& plan, const Graph& graph, const Checkpoint& checkpoint);

}  // namespace Mln
