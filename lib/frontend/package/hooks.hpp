// mlnc's side of [[hooks]]: getting their functions to the model's program, and seeing that each one ran.
#pragma once

#include "manifest/plan.hpp"

namespace Mln {

/// The list that Protocol::hooks describes. It compiles the other packages whose hooks the model takes. Throws Error.
std::vector<std::string> prepare_hooks(const Plan& plan, const GraphPlan& model);

/// Throws one Error for all the hooks that match none of `points`, the paths at which the model applies hooks.
/// `paths` are those of its modules and parameters.
void check_hooks(std::span<const HookPlan> hooks, const std::vector<std::string>& points,
                 const std::vector<std::string>& paths);

}  // namespace Mln
