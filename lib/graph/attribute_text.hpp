// How the text form spells the value of an attribute.
#pragma once

#include "graph/node.hpp"

namespace Mln {

std::string attribute_text(const Attribute& attribute);

}  // namespace Mln
