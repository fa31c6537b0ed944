// Finds the files that `[assets]` names.
#pragma once

#include "manifest/plan.hpp"

namespace Mln {

struct Asset {
    std::string name;
    MappedFile file;
};

/// In the plan's order, without the optional ones that do not exist. Throws one Error for all that are missing.
std::vector<Asset> open_assets(const Plan& plan);

}  // namespace Mln
