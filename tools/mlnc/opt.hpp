// The command `mlnc opt`.
#pragma once

#include "command_line.hpp"

namespace Mln {

void add_opt(CLI::App& program);

}  // namespace Mln
