#include "whole_file.hpp"

#include "support/diagnostic.hpp"

namespace Mln {

void check_destination(std::string_view flag, const Path& file, const Path& other) {
    if (!file.has_filename() || is_directory(file)) fail("{} needs a file, but {} is a folder", flag, file.string());
    const bool is_same = exists(file) ? exists(other) && is_regular_file(file) && equivalent(file, other)
                                      : weakly_canonical(absolute(file)) == weakly_canonical(absolute(other));
    if (is_same)
        throw Error(
            Diagnostic{fmt::format("{} would overwrite {}", flag, other.string()), {}, {"give it a file of its own"}});
}

void write_whole(const Path& file, std::string_view bytes) {
    if (const auto status = symlink_status(file); exists(status) && !is_regular_file(status))
        return write_file(file, bytes);
    const TemporaryFolder staging(absolute(file).parent_path());
    write_file(staging.path() / file.filename(), bytes);
    staging.publish();
}

}  // namespace Mln
