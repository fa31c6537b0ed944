// A tensor that comes from the checkpoint. How it is stored is the manifest's business.
#pragma once

#include <mln/sdk/extent.hpp>

namespace Mln::Sdk {

struct Weight {
    /// Whether a weight's pages stay in memory between calls, or are released after each.
    enum class Residency { Retained, Volatile };

    /// Its key in the checkpoint. Empty means the parameter's path without the root's name.
    std::string key;
    Shape shape;
};

}  // namespace Mln::Sdk
