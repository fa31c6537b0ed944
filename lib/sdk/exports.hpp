// What a package has published, as its own program sees it.
#pragma once

#include <mln/sdk/publish.hpp>

#include <functional>
#include <map>

#include "support/files.hpp"

namespace Mln::Sdk {

class Exports {
public:
    using Makers = std::multimap<std::string, std::function<PublishedObject()>>;

    /// Those of this program. Throws Error if a name is published twice.
    static const Exports& own();
    /// Those of another package, compiled as a shared object, which stays loaded.
    static const Exports& of_library(const Path& library);

    std::vector<std::string> names() const;
    /// Throws Error if there is no such name.
    PublishedObject make(const std::string& name) const;

    /// What `to_export` made of it, as in `get<Module*>(name, "module")`. Throws Error if it is of another kind.
    template <typename Object>
    Object get(const std::string& name, std::string_view kind) const {
        return std::any_cast<Object>(make_of_kind(name, kind).object);
    }

private:
    /// Takes what was published since the last Exports was made.
    Exports();
    PublishedObject make_of_kind(const std::string& name, std::string_view kind) const;

    Makers makers_;
};

}  // namespace Mln::Sdk
