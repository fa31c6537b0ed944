#include "command_line.hpp"

#include <mln/runtime/failure.hpp>

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>
#include <iostream>

#include "bench_against.hpp"
#include "calls.hpp"
#include "reference/completion.hpp"
#include "runtime/thread_pool.hpp"
#include "support/diagnostic.hpp"
#include "support/lexer.hpp"
#include "support/messages.hpp"

namespace Mln {
namespace {

enum ExitStatus { Done = 0, InputAtFault = 1, Usage = 2, InternalError = 70 };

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

/// The first word that the command does not take, and what it may stand for.
Diagnostic explain_stray_word(const CLI::App& command, const std::string& word) {
    std::vector<std::string> names;
    if (word.starts_with('-')) {
        for (const CLI::Option* option : command.get_options())
            for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
        const std::string flag = word.substr(0, word.find('='));
        return {"there is no flag " + flag, {}, suggest(flag, names)};
    }
    if (command.get_parent())
        return {fmt::format("the word {} belongs to no flag", quote(word)),
                {},
                {"each value needs a flag of its own, and quotes if it has blanks"}};
    for (const CLI::App* each : command.get_subcommands({})) names.push_back(each->get_name());
    Diagnostic fault{"there is no command " + quote(word), {}, suggest(word, names)};
    if (fault.notes.empty()) fault.notes.push_back("the commands are " + join(names));
    return fault;
}

Diagnostic explain_usage(const CLI::App& program, const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = program.get_subcommands();
    const CLI::App& command = chosen.empty() || !program.remaining().empty() ? program : *chosen.front();
    std::vector<std::string> stray = command.remaining();
    std::erase(stray, "--");
    Diagnostic fault = dynamic_cast<const CLI::ExtrasError*>(&error) && !stray.empty()
                           ? explain_stray_word(command, stray.front())
                           : Diagnostic{error.what()};
    fault.notes.push_back(
        fmt::format("see `{} {}--help`", program.get_name(), command.get_parent() ? command.get_name() + " " : ""));
    return fault;
}

/// CLI11 wants them last first. After a bare `--text=` it would take the next flag for the text.
std::vector<std::string> reversed_arguments(int count, char** words) {
    std::vector<std::string> arguments;
    for (int at = count - 1; at > 0; --at) {
        if (std::string_view(words[at]) == "--text=" && std::string_view(words[at - 1]) != "--text")
            arguments.insert(arguments.end(), {"", "--text"});
        else
            arguments.emplace_back(words[at]);
    }
    return arguments;
}

/// Like --help, each prints and ends the program.
void add_reference_flags(CLI::App& program, const Tool& tool) {
    const auto print_completion = [&program](const std::string& shell) {
        const auto script = shell == "bash" ? bash_completion : shell == "zsh" ? zsh_completion : fish_completion;
        print(script(Outline::outline_of(program)));
        throw CLI::Success();
    };
    const auto print_man_page = [&program, &tool] {
        print(man_page(Outline::outline_of(program), MLN_VERSION, tool.environment));
        throw CLI::Success();
    };
    program.add_option_function<std::string>("--completion", print_completion, "Print a shell's completion script")
        ->check(CLI::IsMember({"bash", "zsh", "fish"}))
        ->type_name("SHELL");
    program.add_flag_callback("--man-page", print_man_page, "Print the man page, in roff");
}

/// Every command takes `--json`, also one whose result has no such form.
void offer_json_messages(CLI::App& program) {
    for (CLI::App* command : program.get_subcommands([](CLI::App*) { return true; }))
        if (!command->get_option_no_throw("--json")) command->add_flag("--json")->description("Print messages as JSON");
    program.parse_complete_callback([&program] {
        for (const CLI::App* command : program.get_subcommands())
            if (const CLI::Option& json = *command->get_option("--json"); json && json.as<bool>()) tell_in_json();
    });
}

/// For a command line that does not parse.
bool mentions_json(std::span<char*> words) {
    const auto end = std::ranges::find(words, std::string_view("--"));
    return std::find(words.begin(), end, std::string_view("--json")) != end;
}

/// The C API gives a diagnostic as one text.
Diagnostic diagnostic_of(const Runtime::Failure& failure) {
    constexpr std::string_view label = "error: ", separator = "\n  note: ";
    Diagnostic fault{failure.what() + label.size()};
    for (size_t at = fault.message.rfind(separator); at != std::string::npos; at = fault.message.rfind(separator)) {
        fault.notes.insert(fault.notes.begin(), fault.message.substr(at + separator.size()));
        fault.message.resize(at);
    }
    return fault;
}

ExitStatus obey_command_line(const Tool& tool, int count, char** words) {
    CLI::App program(tool.description, tool.name);
    program.set_version_flag("--version", tool.name + " " MLN_VERSION);
    add_reference_flags(program, tool);
    program.require_subcommand(0, 1);
    for (const auto add : tool.commands) add(program);
    offer_json_messages(program);
    try {
        program.parse(reversed_arguments(count, words));
    } catch (const CLI::Success& request) {
        program.exit(request);
        return Done;
    } catch (const CLI::ParseError& error) {
        if (mentions_json({words, words + count})) tell_in_json();
        tell(explain_usage(program, error), Severity::Error);
        return Usage;
    }
    if (!program.get_subcommands().empty()) return Done;
    tell(program.help());
    return Usage;
}

}  // namespace

void print(std::string_view text) {
    std::cout << text << (text.empty() || text.ends_with('\n') ? "" : "\n") << std::flush;
    if (!std::cout) fail("cannot write to standard output: {}", std::strerror(errno));
}

CLI::Range thread_counts() {
    return {1, static_cast<int>(ThreadPool::most_workers)};
}

CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& values,
                      const std::string& form, const std::string& description) {
    return command.add_option(flag, values, description)->allow_extra_args(false)->type_name(form);
}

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
    command.callback([=] { against->baseline ? bench_against(*options, *against) : print(bench(*options)); });
}

int run_tool(const Tool& tool, int count, char** words) {
    // A limit on the size of files is then an error like a full disk, which cleans up after itself.
    std::signal(SIGXFSZ, SIG_IGN);
    // A parent that ignores this signal hands that down, and the statuses of our own children would then be lost.
    std::signal(SIGCHLD, SIG_DFL);
    listener().warn = tell_warning;
    listener().pass_on = [](std::string_view output) { tell(output.substr(0, output.find_last_not_of('\n') + 1)); };
    try {
        return obey_command_line(tool, count, words);
    } catch (const Error& error) {
        for (const Diagnostic& fault : error.diagnostics()) tell(fault, Severity::Error);
    } catch (const Runtime::Failure& failure) {
        tell(diagnostic_of(failure), Severity::Error);
    } catch (const std::filesystem::filesystem_error& error) {
        tell({error.what()}, Severity::Error);
    } catch (const std::bad_alloc&) {
        tell({"out of memory"}, Severity::Error);
    } catch (const std::exception& error) {
        tell({error.what(), {}, {"this is a bug in mlnc"}}, Severity::Bug);
        return InternalError;
    }
    return InputAtFault;
}

}  // namespace Mln
