#include "application/tools.hpp"

#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <sstream>

#include "support/diagnostic.hpp"

namespace Mln {
namespace {

std::optional<Path> find_on_path(const std::string& name) {
    const char* variable = std::getenv("PATH");
    std::istringstream folders(variable ? variable : "/usr/bin:/bin");
    for (std::string folder; std::getline(folders, folder, ':');) {
        const Path program = Path(folder) / name;
        if (access(program.c_str(), X_OK) == 0 && is_regular_file(program)) return absolute(program);
    }
    return std::nullopt;
}

}  // namespace

ExternalTool find_tool(const std::string& name, std::string_view need, std::string_view packages) {
    const std::string advice = fmt::format("on Debian 12, run: apt-get install {}", packages);
    const std::optional<Path> program = find_on_path(name);
    if (!program) throw Error(Diagnostic{fmt::format("{} needs {}, which is not on PATH", need, name), {}, {advice}});
    const std::string failure = fmt::format("{} needs {}, but {} does not run", need, name, program->string());
    return {*program, run_tool({*program, "--version"}, failure, {advice}).output};
}

ExternalTool find_clang(std::string_view need) {
    return find_tool("clang++-22", need, "clang-22 lld-22");
}

ProcessResult run_tool(const std::vector<std::string>& command, std::string_view failure,
                       std::vector<std::string> notes) {
    ProcessResult result = run_process(command);
    if (result.succeeded()) return result;
    if (result.signal != 0) notes.push_back(fmt::format("signal {} ended {}", result.signal, command.front()));
    std::string printed = result.output + result.errors;
    while (printed.ends_with('\n')) printed.pop_back();
    if (!printed.empty()) notes.push_back("the output was:\n" + printed);
    throw Error(Diagnostic{std::string(failure), {}, std::move(notes)});
}

}  // namespace Mln
