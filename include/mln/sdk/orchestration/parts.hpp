// What an orchestration's three registries share: names, from which paths are made.
#pragma once

#include <mln/sdk/orchestration/requests.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace Mln::Sdk {

class Orchestration;

namespace Guest {

/// A name may have several segments, as in "steps.0". No two parts of an orchestration have the same.
class Parts {
public:
    /// `kind` is for messages.
    Parts(Orchestration& owner, const char* kind) : owner_(owner), kind_(kind) {}
    Parts(const Parts&) = delete;
    Parts& operator=(const Parts&) = delete;

    bool contains(std::string_view name) const { return std::ranges::find(names_, name) != names_.end(); }
    /// In the order of insertion.
    const std::vector<std::string>& names() const { return names_; }
    /// As in "application.sampler".
    std::string path(std::string_view name) const;

protected:
    // Those that need the owner's members are defined with it, in orchestration.hpp.
    void add(std::string_view name);
    size_t position(std::string_view name) const;
    Orchestration& owner() const { return owner_; }

private:
    Orchestration& owner_;
    const char* kind_;
    std::vector<std::string> names_;
};

}  // namespace Guest
}  // namespace Mln::Sdk
