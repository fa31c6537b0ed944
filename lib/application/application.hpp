// Builds all that an artifact holds beside its graphs.
#pragma once

#include <memory>

#include "application/orchestration.hpp"
#include "artifact/application.hpp"

namespace Mln {

/// Copies share the bytes.
struct BuiltApplication {
    Application parts;  ///< Empty if the plan has none.
    OrchestrationTree tree;
    std::vector<std::shared_ptr<const void>> owners;  ///< Of the parts' bytes.
};

/// Compiles the orchestration and the providers for the triple, on `jobs` threads, and maps the assets. Throws Error.
BuiltApplication build_application(const Plan& plan, const std::string& triple, size_t jobs);

/// Throws Error if a graph and a provider's function have one name, or if a runtime hook matches nothing.
void check_callables(const Plan& plan, const OrchestrationTree& tree, std::vector<std::string> logical_names);

Application::Entry entry_of(const Plan& plan);

}  // namespace Mln
