// mlnc: its commands, with the flags of `inspect`, `verify` and `new`.
#include <CLI/CLI.hpp>

#include <cmath>

#include "build.hpp"
#include "build_flags.hpp"
#include "cache.hpp"
#include "call_flags.hpp"
#include "command_line.hpp"
#include "commands.hpp"
#include "cost/command.hpp"
#include "driver/build.hpp"
#include "driver/new_package.hpp"
#include "file_list.hpp"
#include "opt.hpp"
#include "progress.hpp"
#include "support/diagnostic.hpp"
#include "tune.hpp"

namespace Mln {
namespace {

constexpr int most_samples = 10'000;

/// From 0. Unlike CLI11's ranges, it refuses NaN.
CLI::Validator number_up_to(double most) {
    const auto check = [most](const std::string& text) {
        const double number = std::strtod(text.c_str(), nullptr);
        return number >= 0 && number <= most ? "" : fmt::format("{} is not a number from 0 to {}", text, most);
    };
    return {check, ""};
}

void add_inspect(CLI::App& program) {
    const auto options = std::make_shared<BuildOptions>();
    CLI::App& command =
        *program.add_subcommand("inspect", "Show inputs, outputs, operators, weights and what the policies give them");
    command
        .add_option("input", options->input,
                    "A model, an artifact, or a synps.toml or its folder; default: this folder")
        ->type_name("PATH");
    add_manifest_options(command, *options);
    const CLI::Option* all = command.add_flag("--all")->description("List every module path and weight");
    const CLI::Option* json = command.add_flag("--json")->description("Print all of it as JSON");
    command.callback([=] {
        const Inspection inspection = inspect(*options);
        print(*json ? as_json(inspection) : as_text(inspection, !all->empty()));
    });
}

void add_sample_options(CLI::App& command, VerifyOptions& options) {
    CLI::Option* input =
        add_list(command, "-i,--input", options.inputs, "[NAME=]FILE", "A .npy or .npz file, by name or in order");
    CLI::Option* expected =
        add_list(command, "-e,--expected", options.expected, "[NAME=]FILE", "An output to expect for those inputs");
    CLI::Option* folder = command
                              .add_option("--samples", options.samples,
                                          "A folder with input_N.npy and output_N.npy, a .npz, or a folder of either")
                              ->type_name("DIR")
                              ->excludes(input)
                              ->excludes(expected);
    command.add_option("--count", options.count, "Seeded samples for each entrypoint")
        ->capture_default_str()
        ->check(CLI::Range(1, most_samples))
        ->excludes(input)
        ->excludes(folder);
    command.add_option("--seed", options.seed, "Of those samples")->capture_default_str();
    command.add_option("--entrypoint", options.entrypoint, "Default: the first, or all for seeded samples")
        ->type_name("NAME");
}

void add_verify(CLI::App& program) {
    const auto build = std::make_shared<BuildOptions>();
    const auto options = std::make_shared<VerifyOptions>();
    CLI::App& command =
        *program.add_subcommand("verify", "Compare the optimised build with the -O0 build, or with given outputs");
    add_sample_options(command, *options);
    Criteria& criteria = options->criteria;
    command.add_option("--rtol", criteria.tolerance.relative, "Relative tolerance; default: by the output's type")
        ->check(number_up_to(INFINITY));
    command
        .add_option("--atol", criteria.tolerance.absolute, "Absolute tolerance; default: by the output's type and size")
        ->check(number_up_to(INFINITY));
    command
        .add_option("--top1", criteria.least_top1,
                    "The least share of the first output's rows with the same best class")
        ->check(number_up_to(1));
    command.add_flag("--no-bisect", options->skip_diagnosis, "Do not look for the cause of a mismatch");
    command.add_flag("--no-modules", options->skip_modules, "Do not measure each module's error against f32");
    command.add_option("--threads", options->threads, "Threads to run on; default: one for each CPU")
        ->check(thread_counts());
    command.add_option("-o,--output", build->output, "Write the build's files here if it passes")->type_name("DIR");
    add_build_options(command, *build);
    command.get_option("--emit")->needs("--output");
    add_progress_option(command);
    const CLI::Option* json = command.add_flag("--json")->description("Print the result as JSON");
    command.callback([=, &command] {
        const Verdict verdict = with_progress(progress_style(command), [&] { return verify_build(*build, *options); });
        print(*json ? as_json(verdict) : as_text(verdict));
        if (!verdict.agreement.passed) fail("the build does not match {}", verdict.reference);
    });
}

void add_new(CLI::App& program) {
    const auto folder = std::make_shared<Path>();
    CLI::App& command = *program.add_subcommand("new", "Make a package that builds and runs as it stands");
    command.add_option("name", *folder, "A new or empty folder, which names the package")
        ->type_name("NAME")
        ->required();
    const CLI::Option* application =
        command.add_flag("--application")->description("With an orchestration, a provider and an asset");
    const CLI::Option* json = command.add_flag("--json")->description("Print the files' names as JSON");
    command.callback([=] {
        const std::vector<Path> files = new_package(*folder, *application ? Template::Application : Template::Graph);
        print(*json ? files_as_json(files) : files_as_text(files));
    });
}

}  // namespace
}  // namespace Mln

int main(int count, char** words) {
    using namespace Mln;
    return run_tool(
        {"mlnc",
         "An ahead-of-time compiler from models to machine code.",
         {add_build, add_inspect, add_cost, add_verify, add_run, add_bench, add_opt, add_tune, add_new, add_cache},
         {{"MLN_CACHE_DIR", "Where builds are cached; default: $XDG_CACHE_HOME/mlnc, or ~/.cache/mlnc"},
          {"MLN_CACHE_SIZE", "The most that the cache takes, as in 500MB; default: 10GB"},
          {"MLN_BUILD_CACHE", "What is cached: on for everything, which is the default, packages, or off"},
          {"MLN_PROGRESS", "The default of --progress: auto, plain or none"},
          {"NO_COLOR", "Unless it is empty, messages on a terminal have no colour"},
          {"CC, CXX", "The compilers of a package whose manifest names none; default: cc and c++"},
          {"HF_HUB_CACHE, HF_HOME", "Where the weights from the Hugging Face hub are kept"}}},
        count, words);
}
