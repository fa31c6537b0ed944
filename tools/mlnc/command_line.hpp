// What the commands of mlnc and mln-run share: kinds of flags, usage errors, standard output and the exit status.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "console.hpp"
#include "reference/man_page.hpp"

namespace CLI {
class App;
class Option;
class Range;
}  // namespace CLI

namespace Mln {

/// Writes a result to standard output, ending in one newline.
void print(std::string_view text);

CLI::Range thread_counts();
/// A check for a flag: what is wrong with an empty path, and nothing for any other.
std::string empty_path(const std::string& path);
/// A flag that may be repeated. Each takes one word, so that it never swallows the positional argument.
CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& values,
                      const std::string& form, const std::string& description);
/// A flag that takes a percentage such as 5%, and gives it as 0.05.
CLI::Option* add_percentage(CLI::App& command, const std::string& flag, std::optional<double>& share,
                            const std::string& description);

struct Tool {
    std::string name, description;
    std::vector<void (*)(CLI::App&)> commands;
    std::vector<EnvironmentVariable> environment;  ///< For the man page.
};

/// The whole of `main`.
int run_tool(const Tool& tool, int count, char** words);

}  // namespace Mln
