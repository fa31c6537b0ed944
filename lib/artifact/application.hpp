// What an artifact holds beside its graphs: orchestration, native providers and assets.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace Mln {

/// The bytes are views, of the mapped artifact or of what a build has made.
struct Application {
    struct Named {
        std::string name;
        std::string_view bytes;
    };

    struct Orchestration {
        std::string_view wasm;
        std::string_view library;  ///< The same, translated into a shared object for the artifact's triple.
    };

    /// What a call goes to if it names nothing.
    enum class Entry { Graph, Native, Orchestration };

    Entry entry = Entry::Graph;
    std::string native_entry;  ///< For Entry::Native, as in "tokenizer.forward".
    std::optional<Orchestration> orchestration;
    std::vector<Named> providers;  ///< Shared objects.
    std::vector<Named> assets;

    bool empty() const { return !orchestration && providers.empty() && assets.empty(); }
};

}  // namespace Mln
