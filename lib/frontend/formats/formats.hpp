// Carries out a plan's schemes on a loaded model.
#pragma once

#include "frontend/formats/weights.hpp"
#include "manifest/applied_format.hpp"

namespace Mln {

struct Formats {
    std::vector<AppliedFormat> applied;
    /// The keys of the WEIGHT nodes whose pages are released after each call.
    std::set<std::string> volatile_keys;
};

/// For a model that has taken no step yet. It may add to the model's warnings.
/// Throws Error if a format is unknown or cannot hold its tensor, or if a scheme applies to nothing.
Formats apply_formats(Model& model, const Plan& plan, const EncodingOptions& options);

}  // namespace Mln
