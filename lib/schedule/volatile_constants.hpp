// Gathers the constants whose pages are released after each call.
#pragma once

#include <functional>

#include "schedule/constant_plan.hpp"

namespace Mln {

/// Moves them onto pages of their own, and notes that range in the plan. It lies where the GPU's constants end and the
/// host's begin, so each device's stay together. A plan that has no such constant stays as it is.
void gather_volatile_constants(std::span<Program> variants, ConstantPlan& plan,
                               const std::function<bool(const PlacedConstant&)>& is_volatile);

}  // namespace Mln
