// A model as a list of nodes, written with plain function calls in place of a tree of modules.
#pragma once

#include <mln/sdk/dag/builder.hpp>
#include <mln/sdk/dag/program.hpp>
