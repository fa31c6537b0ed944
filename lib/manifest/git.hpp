// Packages from git repositories. Each commit is checked out once, into mlnc's cache.
#pragma once

#include "support/diagnostic.hpp"
#include "support/files.hpp"

namespace Mln {

/// As the manifest has it. With neither a rev nor a version, it means the default branch.
struct GitRequest {
    std::string url, rev, version;

    bool operator==(const GitRequest&) const = default;
};

struct GitSource {
    GitRequest request;
    std::string address;  ///< The URL with its variables expanded, or an absolute path.
    Location location;
};

/// What a request came to.
struct Revision {
    std::string commit;
    std::string tag;  ///< The one that a version chose.

    bool operator==(const Revision&) const = default;
};

/// Asks the repository what the request means now, and checks that commit out. Throws Error.
Revision fetch_newest(const GitSource& source);

/// The folder with the commit's files. Git runs only if the cache lacks them. Throws Error.
Path checkout_of(const GitSource& source, const std::string& commit);

/// Whether `version = "1.2"` accepts a tag such as "v1.2.7".
bool accepts_tag(std::string_view version, std::string_view tag);

}  // namespace Mln
