// The lock file beside a root manifest, which pins each dependency by git to a commit.
#pragma once

#include <map>

#include "manifest/git.hpp"

namespace Mln {

class Lock {
public:
    /// Reads the manifest's lock file, if there is one. Throws Error.
    explicit Lock(const Path& manifest);

    /// The pinned revision, as long as the package's request is the same. Otherwise it fetches the newest.
    Revision revision_of(const std::string& package, const GitSource& source);

    /// Writes what was asked for since, unless the file already says just that. Warns of each pin that it drops.
    void save() const;

private:
    struct Pin {
        GitRequest request;
        Revision revision;

        bool operator==(const Pin&) const = default;
    };

    void read();
    void warn_of_lost_pins() const;

    Path file_;
    std::map<std::string, Pin> stored_, used_;
};

}  // namespace Mln
