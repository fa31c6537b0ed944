// An application is a tree of orchestrations. Their names make the paths that runtime hooks select.
#pragma once

#include <mln/sdk/orchestration/owned_modules.hpp>
#include <mln/sdk/orchestration/parts.hpp>
#include <mln/sdk/orchestration/session.hpp>

#include <memory>

namespace Mln::Sdk {

/// The orchestrations nested in one.
class Orchestrations : public Guest::Parts {
public:
    using Parts::Parts;

    /// Constructs a child from the arguments.
    template <typename Child, typename... Arguments>
    Child& insert(std::string_view name, Arguments&&... arguments) {
        return static_cast<Child&>(adopt(name, std::make_unique<Child>(std::forward<Arguments>(arguments)...)));
    }
    /// Lets a child's options be written in braces.
    template <typename Child>
    Child& insert(std::string_view name, const typename Child::Options& options) {
        return static_cast<Child&>(adopt(name, std::make_unique<Child>(options)));
    }

    template <typename Child = Orchestration>
    Child& at(std::string_view name) const {
        auto* child = dynamic_cast<Child*>(children_[position(name)].get());
        if (!child) Guest::fail(Guest::in_quotes(path(name)) + " is of another class than the one asked for");
        return *child;
    }

    /// Calls the child's forward, and applies the hooks at its path to the output.
    template <typename Child = Orchestration>
    Buffer forward(std::string_view name, Runtime::Session& session, Buffer input) const {
        return hooked_forward(at<Child>(name), session, std::move(input));
    }

private:
    Orchestration& adopt(std::string_view name, std::unique_ptr<Orchestration> child);
    static Buffer hooked_forward(Orchestration& child, Runtime::Session& session, Buffer input);

    std::vector<std::unique_ptr<Orchestration>> children_;
};

/// The places inside an orchestration's forward where it applies hooks. They are declared, so that a hook's misspelt
/// path is an error when the application is built.
class Points : public Guest::Parts {
public:
    using Parts::Parts;

    void insert(std::string_view name) { add(name); }
};

class Orchestration {
public:
    Orchestration() = default;
    Orchestration(const Orchestration&) = delete;
    Orchestration& operator=(const Orchestration&) = delete;
    virtual ~Orchestration() = default;

    /// Members last from call to call, until one fails or the session is reset or restored. So they suit what can be
    /// made again; the rest belongs in the session's named values.
    virtual Buffer forward(Runtime::Session& session, Buffer input) = 0;

    /// As in "application.sampler".
    std::string path() const { return parent ? parent->path() + '.' + name : name; }

    /// Returns what the hooks at "PATH.POINT" make of `output`, and without any, `output` itself.
    Buffer apply(Runtime::Session& session, Buffer output, std::string_view point) const {
        return Guest::apply_hooks(session, points.path(point), std::move(output));
    }

    std::string name = "application";
    Orchestration* parent = nullptr;
    Orchestrations orchestrations{*this, "orchestration"};
    OwnedModules modules{*this, "module"};
    Points points{*this, "point"};
};

inline Orchestration& Orchestrations::adopt(std::string_view name, std::unique_ptr<Orchestration> child) {
    add(name);
    child->name = name;
    child->parent = &owner();
    return *children_.emplace_back(std::move(child));
}

inline Buffer Orchestrations::hooked_forward(Orchestration& child, Runtime::Session& session, Buffer input) {
    return Guest::apply_hooks(session, child.path(), child.forward(session, std::move(input)));
}

namespace Guest {

inline void check_name(std::string_view name) {
    constexpr std::string_view reserved("*\0", 2);
    if (name.empty() || name.starts_with('.') || name.ends_with('.') || name.find("..") != std::string_view::npos ||
        name.find_first_of(reserved) != std::string_view::npos)
        fail(in_quotes(name) + " cannot be part of a path: a name has no empty segment and no *");
}

inline void Parts::add(std::string_view name) {
    check_name(name);
    if (owner_.orchestrations.contains(name) || owner_.modules.contains(name) || owner_.points.contains(name))
        fail("an orchestration inserts the name " + in_quotes(name) + " twice");
    names_.emplace_back(name);
}

inline size_t Parts::position(std::string_view name) const {
    const auto found = std::ranges::find(names_, name);
    if (found == names_.end())
        fail(in_quotes(owner_.path()) + " has no " + kind_ + ' ' + in_quotes(name) + "; add " + kind_ +
             "s.insert to its constructor");
    return static_cast<size_t>(found - names_.begin());
}

inline std::string Parts::path(std::string_view name) const {
    return owner_.path() + '.' + names_[position(name)];
}

}  // namespace Guest
}  // namespace Mln::Sdk
