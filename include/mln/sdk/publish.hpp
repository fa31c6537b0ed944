// How a package offers what its manifest names in `exports`.
#pragma once

namespace Mln::Sdk {

class Module;

/// What PUBLISH expands to. The object is made only if it is asked for.
struct Publication {
    Publication(const char* name, Module& (*make)());
};

}  // namespace Mln::Sdk

/// PUBLISH(graph, ResNet{}), outside any function, exports that module as "graph".
#define PUBLISH(name, ...)                                                                           \
    static const ::Mln::Sdk::Publication mln_publication_##name(#name, []() -> ::Mln::Sdk::Module& { \
        static auto&& object = __VA_ARGS__;                                                          \
        return object;                                                                               \
    });
