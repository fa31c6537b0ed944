// Keeps state in the formats that schemes with lifetime = "session" name.
#pragma once

#include "frontend/formats/codecs.hpp"
#include "manifest/applied_format.hpp"

namespace Mln {

/// Each such state becomes one state for each of its format's components. What is written is encoded, and each reader
/// decodes what it reads. Throws Error if a format cannot hold a state, or one of its updates.
std::vector<AppliedFormat> apply_state_formats(Graph& graph, Codecs& codecs, std::span<const PolicyRule> rules);

}  // namespace Mln
