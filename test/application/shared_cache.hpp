// A cache in the build folder, through which the tests share what they build, as each runs in a process of its own.
#pragma once

#include <filesystem>

#include "support/scoped_variable.hpp"

namespace Mln {

/// It is the cache for as long as the result lives.
[[nodiscard]] inline ScopedVariable use_shared_cache() {
    const auto build_folder = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
    return {"MLN_CACHE_DIR", (build_folder / "test/application/cache").string()};
}

}  // namespace Mln
