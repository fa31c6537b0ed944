// NAME.h: what a C or C++ program needs to call NAME.o.
#pragma once

#include "artifact/metadata.hpp"

namespace Mln {

/// The whole text. It includes only the C library's headers.
std::string c_header(const Metadata& metadata);

}  // namespace Mln
