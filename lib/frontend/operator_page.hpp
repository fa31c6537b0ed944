// The page docs/operators.md, made from the definitions that it describes.
#pragma once

#include <string>

namespace Mln {

std::string operator_page();

}  // namespace Mln
