// Keeps a build from replacing a file that it has read.
#pragma once

#include "support/input_log.hpp"

namespace Mln {

/// Throws Error if `output` is one of the inputs. A record may be, as a build can replay its own.
void refuse_if_input(const Path& output, const BuildInputs& inputs);

}  // namespace Mln
