// The outside programs that build an application's parts.
// `cached_program` and `parse_depfile` in frontend/package/cache.hpp keep what they make.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/files.hpp"
#include "support/process.hpp"

namespace Mln {

struct ExternalTool {
    Path program;         ///< Absolute.
    std::string version;  ///< All that it says of itself, for a cache's recipe.
};

/// Finds a program on PATH. Otherwise throws an Error that reads `<need> needs <name>`, and names the Debian packages.
ExternalTool find_tool(const std::string& name, std::string_view need, std::string_view packages);

/// clang++-22, which compiles for WebAssembly and for every triple. `need` is as above, such as "orchestration".
ExternalTool find_clang(std::string_view need);

/// Runs a command, never through a shell. If it fails, throws an Error that reads `failure`, with the notes and all
/// that it printed.
ProcessResult run_tool(const std::vector<std::string>& command, std::string_view failure,
                       std::vector<std::string> notes = {});

}  // namespace Mln
