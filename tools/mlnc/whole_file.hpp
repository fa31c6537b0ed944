// Writing a file that a flag names.
#pragma once

#include "support/files.hpp"

namespace Mln {

/// Throws Error if the flag's file is a folder, or is `other`. Neither need exist yet.
void check_destination(std::string_view flag, const Path& file, const Path& other);

/// A regular file appears whole or not at all. A link, a pipe or a device such as /dev/stdout must be written, and not
/// replaced.
void write_whole(const Path& file, std::string_view bytes);

}  // namespace Mln
