// Writing a file that a flag names.
#pragma once

#include "support/files.hpp"

namespace Mln {

/// A regular file appears whole or not at all. A link, a pipe or a device such as /dev/stdout must be written, and not
/// replaced.
inline void write_whole(const Path& file, std::string_view bytes) {
    if (const auto status = symlink_status(file); exists(status) && !is_regular_file(status))
        return write_file(file, bytes);
    const TemporaryFolder staging(absolute(file).parent_path());
    write_file(staging.path() / file.filename(), bytes);
    staging.publish();
}

}  // namespace Mln
