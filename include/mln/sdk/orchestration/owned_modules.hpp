// The graph modules that an orchestration owns. WebAssembly holds only their names; their graphs are compiled code.
#pragma once

#include <mln/sdk/orchestration/parts.hpp>
#include <mln/sdk/orchestration/session.hpp>

namespace Mln::Sdk {

class OwnedModules : public Guest::Parts {
public:
    using Parts::Parts;

    /// The module's graphs get logical names such as "application.NAME.forward".
    template <typename Child, typename... Arguments>
    void insert(std::string_view name, Arguments&&... /*arguments*/) {
        add(name);
    }

    /// Invokes the module's `forward`.
    Buffer forward(std::string_view name, Runtime::Session& session, Runtime::BytesView input) const {
        return session.invoke(path(name) + ".forward", input);
    }
};

}  // namespace Mln::Sdk
