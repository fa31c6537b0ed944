// The files of web/, which the build puts into mlnc.
#pragma once

#include <string_view>

namespace Mln {

/// The whole page, with its style and its scripts. The data goes in place of the comment `<!-- data -->`.
std::string_view page_template();

}  // namespace Mln
