// Makes callers pass a model's float inputs, and receive its float outputs, in the formats that policy gives them.
//
//   INPUT "x"    =>   decode(INPUT "x.codes", INPUT "x.scales")
//   OUTPUT(y)    =>   an OUTPUT for each component of encode(y)
#pragma once

#include "frontend/formats/codecs.hpp"
#include "manifest/applied_format.hpp"

namespace Mln {

/// The components take the place of their port. A format with one component keeps the port's name. Throws Error.
std::vector<AppliedFormat> apply_boundary_formats(Graph& graph, Codecs& codecs, std::span<const PolicyRule> rules);

}  // namespace Mln
