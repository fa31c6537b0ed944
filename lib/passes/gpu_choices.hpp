// The passes that fit a graph's cuda nodes to the GPU.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Keeps on the host what a GPU would have to do in a few threads, one step after another.
void fall_back_to_cpu(Recorder<Graph>& recorder);

/// Chooses the lowering of attention that never holds all scores.
void choose_online_attention(Recorder<Graph>& recorder);

}  // namespace Mln
