// A tensor that comes from the checkpoint. How it is stored is the manifest's business.
#pragma once

#include <mln/sdk/extent.hpp>

namespace Mln::Sdk {

struct Weight {
    /// Its key in the checkpoint. Empty means the parameter's path without the root's name.
    std::string key;
    Shape shape;
};

}  // namespace Mln::Sdk
