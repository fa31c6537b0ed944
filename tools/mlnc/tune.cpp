#include "tune.hpp"

#include <CLI/CLI.hpp>

#include <csignal>

#include "build_flags.hpp"
#include "file_list.hpp"
#include "manifest/flags.hpp"
#include "progress.hpp"
#include "support/lexer.hpp"
#include "terminal.hpp"
#include "tune/output.hpp"
#include "tune_text.hpp"

namespace Mln {
namespace {

struct TuneFlags {
    BuildOptions build;
    TuneOptions options;
    std::optional<std::string> runner;
    size_t threads = 0;
    std::vector<std::string> picks;
    std::vector<Path> merged;
    bool json = false;
};

std::atomic<bool> interrupted;

/// The first signal lets the search end in order. A second one ends the program.
void catch_interrupts() {
    struct sigaction action{};
    action.sa_handler = [](int) { interrupted = true; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
    // Under nohup, the search is meant to outlast the terminal.
    if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

double parse_time(const std::string& text) {
    char* end = nullptr;
    const double number = std::strtod(text.c_str(), &end);
    const std::map<std::string, double> units{{"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}};
    if (!units.contains(end) || !(number > 0) || !std::isfinite(number))
        throw CLI::ValidationError("--time", quote(text) + " is not a time above 0, such as 90s, 5m or 1h");
    return number * units.at(end);
}

Shard parse_shard(const std::string& text) {
    const size_t slash = text.find('/');
    const int64_t number = parse_extent(text.substr(0, slash)).value_or(0);
    const int64_t count = slash == std::string::npos ? 0 : parse_extent(text.substr(slash + 1)).value_or(0);
    if (number < 1 || number > count)
        throw CLI::ValidationError("--shard", quote(text) + " is not I/N with I from 1 to N, such as 2/4");
    return {static_cast<size_t>(number), static_cast<size_t>(count)};
}

void merge(const TuneFlags& flags) {
    const Path& output = flags.build.output.value();
    const Record merged = merge_into(output, flags.merged);
    if (flags.json) return print(files_as_json({&output, 1}));
    print(printable(fmt::format("wrote {}, with {}", output.string(), count_of(merged.kernels.size(), "kernel"))));
}

TunedFile search(TuneFlags flags, ProgressStyle style) {
    TuneOptions& options = flags.options;
    for (const std::string& word : flags.picks) {
        const Assignment pick("--pick", word, "write DECISION=VALUE, as in tile=4x2");
        options.picks[pick.name()] = pick.text();
    }
    options.runs_here = !flags.runner;
    options.measurer = measurer_for(
        flags.runner ? split_words(*flags.runner) : std::vector<std::string>{"/proc/self/exe"}, flags.threads);

    ProgressDisplay display(style);
    options.show = [&](const TuneProgress& progress) { display.show(progress); };
    options.tell = [](const std::string& line) { tell(line); };
    options.interrupted = &interrupted;
    catch_interrupts();
    return tune(flags.build, options);
}

void add_search_options(CLI::App& command, TuneFlags& flags) {
    TuneOptions& options = flags.options;
    command
        .add_option_function<std::string>(
            "--time", [&options](const std::string& text) { options.seconds = parse_time(text); },
            "How long to take, as in 90s, 5m or 1h; default: 60s")
        ->type_name("TIME");
    command.add_option("--candidates", options.most_candidates, "Stop after so many; default: when the time is up")
        ->check(CLI::Range(1, INT32_MAX));
    command.add_option("--threads", flags.threads, "Threads to run on; default: one for each CPU")
        ->check(thread_counts());
    command
        .add_option_function<std::string>(
            "--shard", [&options](const std::string& text) { options.shard = parse_shard(text); },
            "Tune only one of N parts of the kernels")
        ->type_name("I/N");
    command.add_option("--runner", flags.runner, "Measure with this command, which stands for mln-run")
        ->type_name("COMMAND");
    command.add_option("--variant", options.variant, "Of several CPUs, the one to tune; default: the newest that runs")
        ->type_name("CPU");
    command.add_option("--entrypoint", options.workloads.entrypoint, "Default: all, or the first with -i")
        ->type_name("NAME");
    add_list(command, "-i,--input", options.workloads.inputs, "[NAME=]FILE", "A .npy file to run on; default: seeded");
    add_list(command, "--at", options.workloads.sizes, "NAME=N", "Run at this size of a bounded dimension")
        ->excludes("--input");
    add_list(command, "--pick", flags.picks, "DECISION=VALUE", "Write the steps that follow from this, with no search");
}

}  // namespace

void add_tune(CLI::App& program) {
    const auto flags = std::make_shared<TuneFlags>();
    CLI::App& command = *program.add_subcommand("tune", "Search for faster steps, and write them to a tuned file");
    add_search_options(command, *flags);
    CLI::Option* output =
        command
            .add_option("-o,--output", flags->build.output, "Default: the manifest's tuned file, or NAME.tuned.json")
            ->type_name("FILE")
            ->check(empty_path);
    add_build_options(command, flags->build);
    for (const char* flag : {"--emit", "--dump-passes", "--dump-profile", "--no-dump-times", "--replay", "-O"})
        if (CLI::Option* option = command.get_option_no_throw(flag)) command.remove_option(option);
    add_progress_option(command);
    const CLI::Option* json = command.add_flag("--json", flags->json, "Print the result as JSON");
    CLI::Option* merging =
        command.add_option("--merge", flags->merged, "Only join these tuned files")->type_name("FILE")->needs(output);
    command.callback([=, &command] {
        if (flags->merged.empty()) {
            const TunedFile tuned = search(*flags, progress_style(command));
            return print(flags->json ? as_json(tuned) : as_text(tuned));
        }
        for (const CLI::Option* option : command.parse_order())
            if (option != merging && option != output && option != json)
                throw CLI::ExcludesError("--merge", option->get_name());
        merge(*flags);
    });
}

}  // namespace Mln
