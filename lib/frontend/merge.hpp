// Puts several graphs into one, whose entrypoints share its dimensions and workspace.
#pragma once

#include "graph/graph.hpp"

namespace Mln {

/// What goes before the names of a graph that joins others. An empty prefix changes nothing.
struct Prefixes {
    std::string entrypoints;
    std::string keys;  ///< Of the weights, in the nodes alone: the caller joins the checkpoints.
    std::string root;  ///< For a labelled model file: it takes the place of "model" in each path.
};

/// Adds the part's entrypoints, with all their nodes. Dimensions of one name are one, unless the data decides them.
void merge_into(Graph& whole, const Graph& part, const Prefixes& prefixes);

/// A module path of a model file, under another root.
std::string under_root(const std::string& path, const std::string& root);

}  // namespace Mln
