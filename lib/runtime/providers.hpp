// An artifact's native providers: loaded once for a model, and called by its sessions.
#pragma once

#include <mln/c/operator.h>

#include <map>
#include <memory>

#include "artifact/application.hpp"
#include "runtime/services.hpp"

namespace Mln {

class LoadedProvider;

/// Copies share the providers, and so do sessions on any threads.
class Providers {
public:
    struct Operator {
        const mln_operator* table;
        void* shared;  ///< What its provider made when it was loaded.
        std::string provider;
    };

    /// None.
    Providers();
    /// Loads each, which runs its code. The assets' bytes must outlive all copies and sessions.
    /// Throws a Fault with MLN_PROVIDER_FAILED, or MLN_NEWER_FORMAT for a provider of a later ABI.
    explicit Providers(const Application& application);

    /// Functions are named "LABEL.function".
    bool has_function(std::string_view name) const;
    std::vector<std::string> function_names() const;

    /// Of all providers. They last for as long as any copy of this does.
    const std::vector<Operator>& operators() const;

private:
    friend class ProviderSession;
    struct Loaded;
    std::shared_ptr<const Loaded> loaded_;
};

/// One session's use of the providers, with the state that they keep for it.
class ProviderSession {
public:
    /// How many calls of functions may be inside one another.
    static constexpr int max_depth = 32;

    /// Runs none of their code.
    explicit ProviderSession(Providers providers) : providers_(std::move(providers)) {}

    /// The function may come back here through `services.invoke`. Throws a Fault with MLN_NOT_FOUND or
    /// MLN_PROVIDER_FAILED, or what `services` threw.
    Buffer call(std::string_view name, Bytes input, Services& services);

    /// Drops the providers' state. Not during a call.
    void reset() { states_.clear(); }

private:
    Providers providers_;
    std::map<const LoadedProvider*, std::shared_ptr<void>> states_;
    int depth_ = 0;
};

}  // namespace Mln
