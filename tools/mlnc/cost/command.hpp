// The flags of `mlnc cost`.
#pragma once

#include "command_line.hpp"

namespace Mln {

void add_cost(CLI::App& program);

}  // namespace Mln
