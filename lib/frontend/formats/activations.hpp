// Rounds what matrix products multiply by their weights to the format that policy gives it.
//
//   FULLY_CONNECTED(x, w)   =>   FULLY_CONNECTED(decode(encode(x)), w)
#pragma once

#include "frontend/formats/codecs.hpp"
#include "frontend/model.hpp"
#include "manifest/applied_format.hpp"

namespace Mln {

/// The weights must have their formats already. Products of one value share its encode. Throws Error.
std::vector<AppliedFormat> apply_activation_formats(Model& model, Codecs& codecs, std::span<const PolicyRule> rules);

}  // namespace Mln
