// The flags of `mlnc tune`.
#pragma once

#include "command_line.hpp"

namespace Mln {

void add_tune(CLI::App& program);

}  // namespace Mln
