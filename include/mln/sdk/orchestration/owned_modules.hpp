// The graph modules that an orchestration owns. mlnc compiles its sources twice: natively, to trace these modules into
// graphs, and to WebAssembly, which holds only their names.
#pragma once

#include <mln/sdk/orchestration/module_finder.hpp>
#include <mln/sdk/orchestration/parts.hpp>
#include <mln/sdk/orchestration/session.hpp>

#include <memory>

namespace Mln::Sdk {

class OwnedModules : public Guest::Parts {
public:
    using Parts::Parts;

    /// The module is a root: it has specializations() and graph(). Its path is this orchestration's, and then `name`.
    template <typename Child, typename... Arguments>
    void insert(std::string_view name, [[maybe_unused]] Arguments&&... arguments) {
        add(name);
#ifndef __wasm__
        children_.push_back(std::make_shared<Child>(std::forward<Arguments>(arguments)...));
#endif
    }
    /// Lets a module's options be written in braces.
    template <typename Child>
    void insert(std::string_view name, const typename Child::Options& options) {
        insert<Child, const typename Child::Options&>(name, options);
    }

    /// The logical name of one of the module's graphs, for session.invoke and session.run.
    std::string entrypoint(std::string_view name, std::string_view specialization = "forward") const {
        return path(name) + '.' + std::string(specialization);
    }

    /// The class may be named, as it is for a module's own children.
    template <typename Child = Module>
    Buffer forward(std::string_view name, Runtime::Session& session, Runtime::BytesView input) const {
        return session.invoke(entrypoint(name), input);
    }

    /// For mlnc. Null if no module is at that path, as is so for all in WebAssembly.
    Module* traced(std::string_view wanted_path) const {
        for (size_t i = 0; i < children_.size(); ++i)
            if (path(names()[i]) == wanted_path) return children_[i].get();
        return nullptr;
    }

private:
    std::vector<std::shared_ptr<Module>> children_;
};

}  // namespace Mln::Sdk
