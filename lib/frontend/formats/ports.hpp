// A model's inputs, outputs and state, and the paths by which a scheme picks one of them.
#pragma once

#include "graph/graph.hpp"
#include "manifest/policy.hpp"

namespace Mln {

/// The inputs or the outputs of all entrypoints, without state.
std::vector<const Node*> ports_of(const Graph& graph, SchemeSubject side);

const TensorType& port_type(const Graph& graph, const Node& port);

/// As in "model.inputs.image". An underscore stands for each dot or star in the port's name.
std::string port_path(const Node& port);

/// A package's state is called by its path. A model file's has one like a port's, as in "model.state.h_in".
std::string state_path(const Node& input);
std::vector<std::string> state_paths(const Graph& graph);

/// Of the ports that a format can be given to, each once.
std::vector<std::string> float_port_paths(const Graph& graph, SchemeSubject side);

}  // namespace Mln
