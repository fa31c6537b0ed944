// All that a graph package can use.
#pragma once

#include <mln/sdk/codec.hpp>
#include <mln/sdk/dag.hpp>
#include <mln/sdk/functional.hpp>
#include <mln/sdk/module.hpp>
#include <mln/sdk/nn.hpp>
