// Functions that the manifest, or the calling program, applies by path to an output while the application runs.
//
//     Mln::Buffer shout(Mln::Runtime::Session& session, Mln::Buffer output);
//     PUBLISH(shout, shout)
//
// A hook may take the path as a third argument, a std::string_view.
#pragma once

#include <mln/sdk/orchestration/requests.hpp>
#include <mln/sdk/publish.hpp>

#include <algorithm>
#include <vector>

namespace Mln::Runtime::inline Sandboxed {
class Session;
}

#ifdef __wasm__
/// The manifest's hooks, in order: a pattern and a function for each, all ended by zero bytes, and then one more of
/// those. A function is "package:export", or a provider's "label.function".
extern "C" const char mln_hook_table[];
#else
inline constexpr char mln_hook_table[] = "";
#endif

namespace Mln::Sdk {

template <typename Function>
concept RuntimeHook = std::is_invocable_r_v<Buffer, Function&, Runtime::Session&, Buffer> ||
                      std::is_invocable_r_v<Buffer, Function&, Runtime::Session&, Buffer, std::string_view>;

/// Outside WebAssembly a runtime hook is never called.
template <RuntimeHook Function>
PublishedObject to_export(Function& /*hook*/) {
    return {"runtime hook", {}};
}

namespace Guest {

/// What PUBLISH expands to in WebAssembly. Anything but a runtime hook is left out, and is not even made.
struct PublishedHook {
    template <typename Make>
    PublishedHook(const char* qualified_name, Make /*make*/) : name(qualified_name) {
        if constexpr (RuntimeHook<std::invoke_result_t<Make>>) {
            call = [](Runtime::Session& session, Buffer output, std::string_view path) -> Buffer {
                static auto&& hook = Make{}();
                if constexpr (std::is_invocable_v<decltype(hook), Runtime::Session&, Buffer>)
                    return hook(session, std::move(output));
                else
                    return hook(session, std::move(output), path);
            };
            next = std::exchange(first, this);
        }
    }

    static inline const PublishedHook* first = nullptr;

    std::string_view name;
    Buffer (*call)(Runtime::Session&, Buffer, std::string_view) = nullptr;
    const PublishedHook* next = nullptr;
};

/// `*` stands for one segment.
inline bool matches(std::string_view pattern, std::string_view path) {
    for (;;) {
        const std::string_view wanted = pattern.substr(0, pattern.find('.')), found = path.substr(0, path.find('.'));
        if (wanted != "*" && wanted != found) return false;
        if (wanted == pattern || found == path) return wanted == pattern && found == path;
        pattern.remove_prefix(wanted.size() + 1);
        path.remove_prefix(found.size() + 1);
    }
}

inline Buffer call_hook(std::string_view function, Runtime::Session& session, Buffer output, std::string_view path) {
    for (const PublishedHook* hook = PublishedHook::first; hook; hook = hook->next)
        if (hook->name == function) return hook->call(session, std::move(output), path);
    return take(request(MLN_REQUEST_INVOKE, {.name = range_of(function), .bytes = range_of(output.bytes())}));
}

/// The manifest's hooks in its order, and then the calling program's.
inline Buffer apply_hooks(Runtime::Session& session, std::string_view path, Buffer output) {
    // A hook that calls what it is bound to must not meet itself there.
    static std::vector<const char*> running;
    for (const char* entry = mln_hook_table; *entry != '\0';) {
        const std::string_view pattern = entry, function = entry + pattern.size() + 1;
        if (matches(pattern, path) && std::ranges::find(running, entry) == running.end()) {
            running.push_back(entry);
            output = call_hook(function, session, std::move(output), path);
            running.pop_back();
        }
        entry += pattern.size() + function.size() + 2;
    }
    std::optional<Buffer> changed =
        ask(MLN_REQUEST_APPLY_HOOKS, {.name = range_of(path), .bytes = range_of(output.bytes())});
    return changed ? std::move(*changed) : std::move(output);
}

}  // namespace Guest
}  // namespace Mln::Sdk

// mlnc defines MLN_PUBLISHER as the package's name, in each package whose hooks the application may take.
#ifdef MLN_PUBLISHER
#undef PUBLISH
#define PUBLISH(name, ...)                                                                         \
    static const ::Mln::Sdk::Guest::PublishedHook mln_publication_##name(MLN_PUBLISHER ":" #name,  \
                                                                         []() -> decltype(auto) {  \
                                                                             MLN_USING_NAMESPACE   \
                                                                             return (__VA_ARGS__); \
                                                                         });
#endif
