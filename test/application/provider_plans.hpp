// Plans for the providers in providers/, which are built into a cache that lasts from test to test.
#pragma once

#include "application/native.hpp"
#include "application/shared_cache.hpp"
#include "codegen/target.hpp"

namespace Mln::Test {

inline const Path provider_folder = MLN_SOURCE_DIR "/test/application/providers";

inline BuildPlan plain_plan(std::vector<std::string> defines = {}) {
    return {.name = "package",
            .sources = {provider_folder / "plain.c"},
            .defines = std::move(defines),
            .flags = {"-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"},
            .label = "plain",
            .language = Language::C};
}

inline BuildPlan greeter_plan() {
    return {.name = "package",
            .sources = {provider_folder / "greeter.cpp"},
            .flags = {"-O0", "-Wall", "-Wextra", "-pedantic", "-Werror"},
            .label = "greeter"};
}

inline std::string built(const BuildPlan& plan, const std::string& triple = find_target().triple) {
    const ScopedVariable cache = use_shared_cache();
    return build_provider(plan, triple);
}

}  // namespace Mln::Test
