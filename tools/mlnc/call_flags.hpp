// The flags of `run` and `bench`, which mlnc and mln-run both have.
#pragma once

#include "command_line.hpp"

namespace Mln {

void add_run(CLI::App& program);
void add_bench(CLI::App& program);

}  // namespace Mln
