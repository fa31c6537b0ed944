// Tells the values of a graph that are its state, and when an update can overwrite one where it lies.
#pragma once

#include "graph/graph.hpp"

namespace Mln {

/// The state's input, if the value is that, or comes from it by UPDATE_REGIONs alone. Otherwise null.
const Node* state_behind(const Graph& graph, Value value);

/// Of the states that some entrypoint updates by region.
std::set<std::string> names_of_caches(const Graph& graph);

/// Whether it is an UPDATE_REGION of a state.
bool is_updated_cache(const Graph& graph, const Node& node);

/// Whether an UPDATE_REGION is the last to need its target, and the target's memory is free to become its result.
bool can_update_in_place(const Graph& graph, const Node& update);

/// Where the state is kept: on the GPU if any kernel is there.
Device device_of_state(const Graph& graph);

}  // namespace Mln
