// What a file's name says of its kind.
#pragma once

#include "support/files.hpp"
#include "support/letter_case.hpp"

namespace Mln {

/// With its dot and in lower case, as files from Windows may have it in capitals.
inline std::string extension_of(const Path& path) {
    return lower_case(path.extension().native());
}

}  // namespace Mln
