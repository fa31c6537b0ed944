// Where a package called the SDK, so that an error can show that line.
#pragma once

#include <concepts>
#include <string>
#include <type_traits>

namespace Mln::Sdk {

/// As a last parameter that defaults to `CallSite::here()`, it is the caller's file and line.
class CallSite {
public:
    static CallSite here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
        return CallSite(file, line);
    }

    /// Runs `action`. An error from it points at the innermost call site outside the SDK, and has a note for each
    /// other.
    template <typename Action>
    decltype(auto) run(const Action& action) const {
#ifdef __cpp_exceptions
        try {
            return action();
        } catch (...) {
            rethrow();
        }
#else  // In orchestration, which names modules and never runs them.
        return action();
#endif
    }

private:
    explicit CallSite(const char* file, int line) : file_(file), line_(line) {}
    [[noreturn]] void rethrow() const;

    const char* file_;
    int line_;
};

/// An argument, and where it was passed. Unlike a defaulted parameter, this leaves a function's count of parameters as
/// it is, which matters to whoever calls it through a pointer.
template <typename T>
struct AtSite {
    template <std::convertible_to<T> Given = T>
    AtSite(const Given& given, CallSite caller = CallSite::here()) : value(given), site(caller) {}

    /// Gives `action(value)`, as CallSite::run does.
    auto run(const auto& action) const {
        return site.run([&] { return action(value); });
    }

    T value;
    CallSite site;
};

/// A name, and where it was passed. No defaulted parameter can follow a pack, so such functions take this first.
struct NameAtSite {
    template <typename Text>
        requires std::is_constructible_v<std::string, const Text&>
    NameAtSite(const Text& name, CallSite caller = CallSite::here()) : text(name), site(caller) {}

    std::string text;
    CallSite site;
};

}  // namespace Mln::Sdk
