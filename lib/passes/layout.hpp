// The pass that takes transposes out of the way between operators that agree on a layout.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Sinks transposes until they meet and cancel. It never leaves more of them to compute at run time than it found.
void propagate_layout(Recorder<Graph>& recorder);

}  // namespace Mln
