#include "build.hpp"

#include <CLI/CLI.hpp>

#include "build_flags.hpp"
#include "depfile.hpp"
#include "file_list.hpp"
#include "progress.hpp"

namespace Mln {
namespace {

struct BuildFlags {
    BuildOptions options;
    std::optional<Path> depfile;
    std::vector<std::string> targets;
    bool links_more = false;
    bool quiet = false;
};

/// Ninja knows a file only by one spelling, which is that of -o, or else the short one.
std::vector<Path> targets_of(const BuildFlags& flags, std::vector<Path> outputs) {
    if (!flags.targets.empty()) return {flags.targets.begin(), flags.targets.end()};
    if (flags.options.output) return outputs;
    for (Path& output : outputs)
        if (const Path near = absolute(output).lexically_proximate(std::filesystem::current_path());
            *near.begin() != "..")
            output = near;
    return outputs;
}

void present(const BuildResult& result, bool as_json) {
    if (!result.placement.empty() && !as_json) tell(result.placement.substr(0, result.placement.size() - 1));
    if (!result.tuning.empty()) tell(result.tuning);
    print(as_json ? result.report : files_as_text(result.files));
}

}  // namespace

void add_build(CLI::App& program) {
    const auto flags = std::make_shared<BuildFlags>();
    CLI::App& command = *program.add_subcommand("build", "Compile a model to NAME.o, NAME.h and NAME.mln");
    command.add_option("-o,--output", flags->options.output, "Default: build/ beside the manifest, or ./build")
        ->type_name("DIR")
        ->check(empty_path);
    add_build_options(command, flags->options);
    command.add_option("--depfile", flags->depfile, "Write what the build read as a rule for Make or Ninja")
        ->type_name("FILE")
        ->check(empty_path);
    add_list(command, "--depfile-target", flags->targets, "FILE", "A target of that rule; default: every output")
        ->needs("--depfile");
    command.add_flag("--depfile-links", flags->links_more, "Name inputs with # or $ through links too, as CMake needs")
        ->needs("--depfile");
    add_progress_option(command);
    command.add_flag("-q,--quiet", flags->quiet, "Print only warnings and errors");
    const CLI::Option* json = command.add_flag("--json")->description("Print the report instead of the files' names");
    command.callback([=, &command] {
        const ProgressStyle style = flags->quiet ? ProgressStyle::None : progress_style(command);
        const StagedBuild staged = with_progress(style, [&] { return build(flags->options); });
        const BuildResult& result = staged.result;
        // First, as Make would take new outputs without their depfile for up to date, whatever changes.
        if (flags->depfile)
            write_depfile({*flags->depfile, targets_of(*flags, result.files), flags->links_more}, result.inputs,
                          result.files);
        staged.publish();
        if (!flags->quiet) present(result, !json->empty());
    });
}

}  // namespace Mln
