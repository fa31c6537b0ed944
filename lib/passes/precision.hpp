// The pass that carries out dtype = f16 and bf16.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// It runs after grouping, which says what is stored at all.
void narrow_storage(Recorder<Graph>& recorder);

}  // namespace Mln
