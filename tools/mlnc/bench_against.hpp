// `mlnc bench --against`: times two artifacts in turns.
#pragma once

#include <memory>

#include "calls.hpp"
#include "command_line.hpp"

namespace Mln {

struct AgainstOptions {
    std::optional<Path> baseline;
    std::optional<double> most_slowdown;
};

/// A flag that takes a percentage such as 5%, and gives it as 0.05.
CLI::Option* add_percentage(CLI::App& command, const std::string& flag, std::optional<double>& share,
                            const std::string& description);

/// For `bench`, after its own flags.
std::shared_ptr<const AgainstOptions> add_against_options(CLI::App& command);

/// Prints the comparison. Then throws Error if the artifact is slower than the options allow.
void bench_against(const BenchOptions& options, const AgainstOptions& against);

}  // namespace Mln
