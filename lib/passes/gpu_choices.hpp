// The passes that fit a graph's cuda nodes to the GPU.
#pragma once

#include "graph/graph.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// Tiles of queries, keys, values and results have to fit a GPU's shared memory together.
inline constexpr int64_t largest_online_head = 128;

/// Whether attention with such a result is worth computing online on a GPU.
bool suits_online_attention(const Graph& graph, const TensorType& result);

/// Keeps on the host what a GPU would have to do in a few threads, one step after another.
void fall_back_to_cpu(Recorder<Graph>& recorder);

/// Chooses the lowering of attention that never holds all scores.
void choose_online_attention(Recorder<Graph>& recorder);

}  // namespace Mln
