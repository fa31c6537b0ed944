// The tables in which `mlnc inspect` shows what the policies gave each part of a model.
#pragma once

#include "driver/deployment.hpp"

namespace Mln {

/// As in "weight".
std::string_view name_of(DeployedPart::Kind kind);

/// Unless `everything` is asked for, parts that differ only in the numbers in their paths share a row.
std::string deployment_text(std::span<const DeployedPart> parts, bool everything);

}  // namespace Mln
