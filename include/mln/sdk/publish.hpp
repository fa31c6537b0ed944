// How a package offers what its manifest names in `exports`.
#pragma once

#include <any>

namespace Mln::Sdk {

class Module;

/// A published object. Each type that can be published has an overload of `to_export`, in its own header.
struct PublishedObject {
    const char* kind;  ///< For messages: "module", "codec" or "hook".
    std::any object;
};

inline PublishedObject to_export(Module& module) {
    return {"module", &module};
}

/// What PUBLISH expands to. The object is made only if it is asked for.
struct Publication {
    Publication(const char* name, PublishedObject (*make)());
    Publication(const char* name, Module& (*make)());
};

}  // namespace Mln::Sdk

// mlnc defines MLN_NAMESPACE as the manifest's build.graph.namespace.
#ifdef MLN_NAMESPACE
namespace MLN_NAMESPACE {}
#define MLN_USING_NAMESPACE using namespace ::MLN_NAMESPACE;
#else
#define MLN_USING_NAMESPACE
#endif

// mlnc defines MLN_USED in the sources of a package that another one `uses`, whose program has its own exports.
#ifdef MLN_USED
#define PUBLISH(name, ...)
#else
/// PUBLISH(graph, ResNet{}), outside any function, exports that module, codec or hook as "graph".
#define PUBLISH(name, ...)                                                                                   \
    static const ::Mln::Sdk::Publication mln_publication_##name(#name, []() -> ::Mln::Sdk::PublishedObject { \
        MLN_USING_NAMESPACE                                                                                  \
        static auto&& object = __VA_ARGS__;                                                                  \
        return ::Mln::Sdk::to_export(object);                                                                \
    });
#endif
