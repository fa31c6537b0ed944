// Gives each constant its place among the weights, in the layout that its kernel chose.
#pragma once

#include "loop/host.hpp"

namespace Mln {

struct PlacedConstant {
    std::string source;  ///< The graph value, as in Host::Buffer.
    KernelBuffer layout;
    int64_t offset;
};

struct ConstantPlan {
    std::vector<PlacedConstant> constants;  ///< In the order of their offsets, which is that of their first use.
    int64_t bytes = 0;
};

/// Takes a program whose kernels are scheduled. A value that is needed twice in one layout is stored once.
ConstantPlan plan_constants(Program& program);

}  // namespace Mln
