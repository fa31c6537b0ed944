// A root manifest with all that it depends on.
#pragma once

#include <set>

#include "manifest/lock.hpp"
#include "manifest/manifest.hpp"

namespace Mln {

/// It has one package of each name, and no cycle.
class PackageGraph {
public:
    /// Finds and reads the dependencies, through the lock. Throws Error.
    PackageGraph(Manifest root, Lock& lock);

    /// The root is the first.
    const std::vector<Manifest>& all() const { return packages_; }
    const Manifest& root() const { return packages_.front(); }
    const Manifest& at(const std::string& name) const;
    /// Directly or not.
    bool depends_on(const Manifest& package, const Manifest& other) const;

private:
    /// Where a package was first asked for.
    struct Origin {
        Dependency dependency;
        Revision revision;
    };

    void add(const Dependency& dependency, Lock& lock);
    void check_same(const Dependency& dependency) const;
    void add_default_uses(Manifest& package) const;
    void check_cycles(std::vector<std::string>& chain, std::set<std::string>& cleared) const;

    std::vector<Manifest> packages_;
    std::map<std::string, Origin> origins_;
};

}  // namespace Mln
