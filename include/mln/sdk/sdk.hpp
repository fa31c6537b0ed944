// Modules and operations. Packages say `using namespace Mln::Sdk`, and each name that this header adds there could
// clash with one of theirs. So codec.hpp, checkpoint.hpp and dag.hpp are included on their own.
#pragma once

#include <mln/sdk/functional.hpp>
#include <mln/sdk/module.hpp>
#include <mln/sdk/nn.hpp>
