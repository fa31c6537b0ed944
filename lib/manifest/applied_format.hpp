// What came of the schemes: one record for each tensor that got a format.
#pragma once

#include "manifest/policy.hpp"

namespace Mln {

struct AppliedFormat {
    SchemeSubject subject;
    std::string path;  ///< Of the weight, port or state. For activations, that of the module with the product.
    std::string format;
    std::optional<Location> location;  ///< Of the scheme's format. None if the checkpoint has the weight in it.
    std::optional<int64_t> bytes;      ///< Of a weight's components.
    std::string key = {};              ///< Of a weight. In a model file, several may have the path of their module.
};

}  // namespace Mln
