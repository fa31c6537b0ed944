// Builds `[build.orchestration]`: compiles it to WebAssembly, and asks the result what it consists of.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "manifest/plan.hpp"

namespace Mln {

/// Paths, each parent before its children.
struct OrchestrationTree {
    std::vector<std::string> orchestrations;  ///< The first is the root.
    std::vector<std::string> modules;         ///< Those that they own, as in "application.net".
    std::vector<std::string> points;
};

struct BuiltOrchestration {
    std::string wasm;
    std::string host_library;  ///< Its translation for this machine's triple.
    OrchestrationTree tree;
};

/// The plan must have an orchestration. The plan's runtime hooks are compiled in. What is cached is not built again.
/// Throws Error, also if there is not exactly one ENTRYPOINT, or if a hook's function is not published.
BuiltOrchestration build_orchestration(const Plan& plan);

/// Throws one Error for all the runtime hooks whose paths match nothing. `callables` are the graphs' logical names and
/// the providers' "LABEL.function".
void check_runtime_hooks(const Plan& plan, const OrchestrationTree& tree, std::span<const std::string> callables);

}  // namespace Mln
