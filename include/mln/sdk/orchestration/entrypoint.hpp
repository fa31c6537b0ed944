// ENTRYPOINT, and the tasks that the runtime gives the orchestration that it marks.
#pragma once

#include <mln/sdk/orchestration/orchestration.hpp>
#include <mln/sdk/publish.hpp>

namespace Mln::Sdk::Guest {

/// What ENTRYPOINT expands to. mlnc sees to it that an application has exactly one.
struct Entrypoint {
    Entrypoint(const char* class_name, Orchestration& (*object)())
        : name(class_name), root(object), next(std::exchange(first, this)) {}

    static inline const Entrypoint* first = nullptr;

    const char* name;
    Orchestration& (*root)();  ///< Makes it, the first time.
    const Entrypoint* next;
};

inline void add_record(Buffer& records, char letter, std::string_view name) {
    records.append(letter + std::string(name) + '\0');
}

inline void describe_tree(const Orchestration& node, Buffer& records) {
    add_record(records, MLN_RECORD_ORCHESTRATION, node.path());
    for (const std::string& name : node.modules.names())
        add_record(records, MLN_RECORD_MODULE, node.modules.path(name));
    for (const std::string& name : node.points.names()) add_record(records, MLN_RECORD_POINT, node.points.path(name));
    for (const std::string& name : node.orchestrations.names()) describe_tree(node.orchestrations.at(name), records);
}

inline Buffer describe() {
    Buffer records;
    for (const PublishedHook* hook = PublishedHook::first; hook; hook = hook->next)
        add_record(records, MLN_RECORD_HOOK, hook->name);
    for (const Entrypoint* each = Entrypoint::first; each; each = each->next)
        add_record(records, MLN_RECORD_ENTRYPOINT, each->name);
    if (Entrypoint::first && !Entrypoint::first->next) {
        const Orchestration& root = Entrypoint::first->root();
        check_name(root.name);
        describe_tree(root, records);
    }
    return records;
}

inline Buffer forward_root(Buffer input) {
    static Runtime::Session session;
    Orchestration& root = Entrypoint::first->root();
    Buffer output = root.forward(session, std::move(input));
    return apply_hooks(session, root.name, std::move(output));
}

inline Module* find_module(const Orchestration& node, std::string_view path) {
    Module* found = node.modules.traced(path);
    for (const std::string& name : node.orchestrations.names())
        if (!found) found = find_module(node.orchestrations.at(name), path);
    return found;
}

#ifdef MLN_TRACING
inline const Publication owned_modules("mln_orchestration", []() -> PublishedObject {
    return {"orchestration",
            ModuleFinder([](std::string_view path) { return find_module(Entrypoint::first->root(), path); })};
});
#endif

}  // namespace Mln::Sdk::Guest

#ifdef __wasm__
extern "C" [[gnu::used, clang::export_name("mln_enter")]] inline void mln_enter(uint32_t task) {
    using namespace Mln::Sdk::Guest;
    Mln::Buffer input = take(request(MLN_REQUEST_BEGIN, {.number = MLN_REQUEST_VERSION}));
    const Mln::Buffer output = task == MLN_TASK_DESCRIBE ? describe() : forward_root(std::move(input));
    request(MLN_REQUEST_FINISH, {.bytes = range_of(output.bytes())});
}
#endif

#ifdef MLN_USED
#define ENTRYPOINT(...)
#else
/// ENTRYPOINT(Application), outside any function, makes an object of that class the root of the application.
#define ENTRYPOINT(...) MLN_ENTRYPOINT_NUMBERED(__COUNTER__, #__VA_ARGS__, __VA_ARGS__)
#define MLN_ENTRYPOINT_NUMBERED(number, text, ...) MLN_ENTRYPOINT_NAMED(number, text, __VA_ARGS__)
#define MLN_ENTRYPOINT_NAMED(number, text, ...)                                                                   \
    static const ::Mln::Sdk::Guest::Entrypoint mln_entrypoint_##number(text, []() -> ::Mln::Sdk::Orchestration& { \
        MLN_USING_NAMESPACE                                                                                       \
        static __VA_ARGS__ mln_root;                                                                              \
        return mln_root;                                                                                          \
    });
#endif
