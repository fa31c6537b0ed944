#include "cost/command.hpp"

#include <CLI/CLI.hpp>

#include "build_flags.hpp"
#include "cost/changes.hpp"
#include "cost/views.hpp"
#include "support/extension.hpp"
#include "support/text_file.hpp"

namespace Mln {
namespace {

struct CostOptions {
    BuildOptions build;
    std::optional<Path> baseline;
    std::optional<size_t> depth;
    std::optional<double> most_increase;
    int threads = 1;
    bool json = false;
};

bool is_saved(const Path& input) {
    return extension_of(input) == ".json";
}

Cost::Snapshot snapshot_of(const BuildOptions& build, int threads) {
    const std::string name = build.input.string();
    return Cost::parse_snapshot(
        is_saved(build.input) ? read_text(build.input) : Cost::as_json(cost_of_model(build, threads)), name);
}

void compare(const CostOptions& options) {
    // A record and a folder of dumps belong to one graph.
    BuildOptions of_baseline = options.build;
    of_baseline.input = *options.baseline;
    of_baseline.replay = of_baseline.dump_passes = of_baseline.dump_profile = std::nullopt;
    const Cost::Snapshot baseline = snapshot_of(of_baseline, options.threads);
    const Cost::Changes changes = Cost::changes_from(baseline, snapshot_of(options.build, options.threads));
    print(options.json ? as_json(changes, options.depth) : as_text(changes, options.depth));
    if (options.most_increase) limit_increase(changes, *options.most_increase);
}

}  // namespace

void add_cost(CLI::App& program) {
    const auto options = std::make_shared<CostOptions>();
    CLI::App& command = *program.add_subcommand(
        "cost", "Count operations, traffic, weights and memory for each module, without a build");
    command.add_option("--depth", options->depth, "The segments of the longest path; default: what fits a screen")
        ->check(CLI::Range(0, 1000));
    command.add_option("--threads", options->threads, "Of the roofline estimate")
        ->capture_default_str()
        ->check(thread_counts());
    CLI::Option* against =
        command
            .add_option("--against", options->baseline, "Show what changed since this model, manifest or saved --json")
            ->type_name("PATH");
    add_percentage(command, "--max-increase", options->most_increase, "Fail if a total has grown by more than this")
        ->needs(against);
    add_build_options(command, options->build);
    command.add_flag("--json", options->json, "Print every path as JSON, with formulas");
    command.callback([=] {
        if (options->baseline) return compare(*options);
        if (is_saved(options->build.input) && is_regular_file(options->build.input))
            throw Error(Diagnostic{
                fmt::format("{} is taken as a saved cost, which can only be compared", options->build.input.string()),
                {},
                {"give a model or a manifest, or add --against"}});
        const ModelCost model = cost_of_model(options->build, options->threads);
        print(options->json ? Cost::as_json(model, options->depth) : Cost::as_text(model, options->depth));
    });
}

}  // namespace Mln
