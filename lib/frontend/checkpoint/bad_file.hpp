// What the readers of all checkpoint formats say about a file that they cannot use.
#pragma once

#include "support/diagnostic.hpp"
#include "support/files.hpp"

namespace Mln {

inline constexpr std::string_view fetch_again = "download or copy the file again";

[[noreturn]] inline void reject(const Path& file, std::string_view cause, std::string_view advice) {
    throw Error(Diagnostic{fmt::format("{} {}", file.string(), cause), {}, {std::string(advice)}});
}

/// Throws Error if the bytes are what a download that went wrong leaves in place of a file of that format.
inline void reject_stand_in(const Path& file, std::string_view bytes, std::string_view format) {
    if (bytes.starts_with("version https://git-lfs"))
        reject(file, "is a Git LFS pointer, not the weights", "run `git lfs pull` in its repository");
    if (bytes.starts_with("<"))
        reject(file, fmt::format("is a web page, not a {} file", format),
               "download the file itself, not the page that shows it");
}

}  // namespace Mln
