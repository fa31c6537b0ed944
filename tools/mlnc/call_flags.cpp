#include "call_flags.hpp"

#include <CLI/CLI.hpp>

#include <cmath>

#include "bench_against.hpp"
#include "calls.hpp"
#include "slowdown.hpp"
#include "support/diagnostic.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

constexpr int most_runs = 10'000'000;

void add_call_options(CLI::App& command, CallOptions& options, const std::string& input_help) {
    command.add_option("artifact", options.artifact, "What `mlnc build` wrote")->required()->type_name("X.mln");
    add_list(command, "-i,--input", options.inputs, "[NAME=]FILE", input_help);
    command.add_option("--entrypoint", options.entrypoint, "Default: the artifact's own, or its first graph")
        ->type_name("NAME");
    command.add_option("--threads", options.threads, "Default: one for each CPU")->check(thread_counts());
    command.add_option("--cpu", options.cpu, "The newest of the artifact's CPU variants to pick; default: any")
        ->type_name("NAME");
    command.add_option("--load-state", options.load_state, "Start from this saved state, and not from zeros")
        ->type_name("FILE");
    command.add_flag("--json", options.json, "Print the result as JSON");
}

/// Rewrites "2MiB" as "2097152". Returns what is wrong, or nothing.
std::string to_byte_count(std::string& text) {
    std::string count = text;
    if (text.find_first_of("-.") != std::string::npos || !CLI::AsSizeValue(/*kb_is_1000=*/true)(count).empty() ||
        count == "0")
        return quote(text) + " is not a whole size above 0, such as 64MiB";
    text = count;
    return {};
}

void add_application_options(CLI::App& command, RunOptions& options) {
    command
        .add_option_function<std::string>(
            "--text", [&options](const std::string& text) { options.text = text; },
            "An application's input; - reads it from standard input")
        ->excludes("--input");
    add_list(command, "--set", options.values, "NAME=VALUE", "Set one of the session's values before the call");
    const auto check_seconds = [](const std::string& text) {
        const double seconds = std::strtod(text.c_str(), nullptr);
        return seconds > 0 && std::isfinite(seconds) ? "" : quote(text) + " is not a number of seconds above 0";
    };
    command
        .add_option("--deadline", options.deadline_seconds, "End an application's call after so long; default: never")
        ->check(check_seconds)
        ->type_name("SECONDS");
    command.add_option("--memory-limit", options.memory_limit, "For the orchestration, as in 64MiB; default: 256MiB")
        ->transform(CLI::Validator(to_byte_count, ""))
        ->type_name("SIZE");
}

std::shared_ptr<const AgainstOptions> add_against_options(CLI::App& command) {
    const auto options = std::make_shared<AgainstOptions>();
    CLI::Option* against =
        command.add_option("--against", options->baseline, "Time this baseline too, in turns and on the same inputs")
            ->type_name("Y.mln")
            ->excludes("--profile", "--trace", "--output");
    add_percentage(command, "--max-slowdown", options->most_slowdown, "Fail if it is surely slower by more than this")
        ->needs(against);
    return options;
}

}  // namespace

void add_run(CLI::App& program) {
    const auto options = std::make_shared<RunOptions>();
    CLI::App& command =
        *program.add_subcommand("run", "Stream an application's answer, or write a graph's outputs as .npy");
    add_call_options(command, options->call, "A .npy or .npz file, by name or in order; or an application's input");
    add_application_options(command, *options);
    command.add_option("-o,--output", options->output, "Write the outputs here; default for a graph: this folder")
        ->type_name("DIR");
    command.add_option("--save-state", options->save_state, "Save the state here after the call")->type_name("FILE");
    command.add_flag("--check-weights", options->check_weights, "Check the weights' checksum first");
    command.callback([=] { print(run(*options)); });
}

void add_bench(CLI::App& program) {
    const auto options = std::make_shared<BenchOptions>();
    CLI::App& command = *program.add_subcommand("bench", "Time an artifact, on seeded inputs if none are given");
    add_call_options(command, options->call, "A .npy or .npz file, by name or in order");
    add_list(command, "--dim", options->dimensions, "NAME=N", "A dimension of seeded inputs; default: its smallest")
        ->excludes("--input");
    command.add_option("-o,--output", options->output, "Write the outputs of the last timed run here")
        ->type_name("DIR");
    command.add_option("--runs", options->runs, "Timed runs")->capture_default_str()->check(CLI::Range(1, most_runs));
    command.add_option("--warmup", options->warmup, "Untimed runs before those")
        ->capture_default_str()
        ->check(CLI::Range(0, most_runs));
    command.add_option("--trace", options->trace, "Write one run's kernel calls as a Chrome trace")->type_name("FILE");
    command.add_flag("--profile", options->profile, "Also print time, share and GFLOP/s for each kernel call");
    const auto against = add_against_options(command);
    command.callback([=] {
        if (!against->baseline) return print(bench(*options));
        if (options->runs < least_pairs)
            throw CLI::ValidationError("--runs", fmt::format("--against needs at least {} runs", least_pairs));
        bench_against(*options, *against);
    });
}

}  // namespace Mln
