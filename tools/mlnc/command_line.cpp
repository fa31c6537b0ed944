#include "command_line.hpp"

#include <mln/runtime/failure.hpp>

#include <CLI/CLI.hpp>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <iostream>

#include "reference/completion.hpp"
#include "runtime/thread_pool.hpp"
#include "slowdown.hpp"
#include "support/diagnostic.hpp"
#include "support/lexer.hpp"
#include "support/messages.hpp"

namespace Mln {
namespace {

enum ExitStatus { Done = 0, InputAtFault = 1, Usage = 2, InternalError = 70 };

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
}

/// A variable that is not set leaves a flag with an empty value or, without quotes, with the next flag as its value.
void warn_of_lost_values(const CLI::App& command) {
    for (const CLI::Option* option : command.get_options()) {
        const std::string flag = option->get_name();
        if (flag == "--text" || flag == "--cache") continue;  // Any text is one, and an empty URL means no cache.
        for (const std::string& value : option->results()) {
            if (!value.empty() && !(value.starts_with('-') && command.get_option_no_throw(value))) continue;
            tell_warning(
                {value.empty() ? flag + " has an empty value" : fmt::format("{} takes {} as its value", flag, value),
                 {},
                 {"if a variable should give the value, see that it is set"}});
        }
    }
}

/// Runs once the command line is parsed.
void prepare_command(const CLI::App& command) {
    if (const CLI::Option& json = *command.get_option("--json"); json && json.as<bool>()) tell_in_json();
    warn_of_lost_values(command);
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
    program.parse_complete_callback([&program] {
        for (const CLI::App* command : program.get_subcommands()) prepare_command(*command);
    });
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

std::string empty_path(const std::string& path) {
    return path.empty() ? "the path is empty" : "";
}

CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& values,
                      const std::string& form, const std::string& description) {
    return command.add_option(flag, values, description)->allow_extra_args(false)->type_name(form);
}

CLI::Option* add_percentage(CLI::App& command, const std::string& flag, std::optional<double>& share,
                            const std::string& description) {
    const auto take = [&share](const std::string& text) { share = parse_percentage(text); };
    const auto check = [](const std::string& text) {
        return parse_percentage(text) ? "" : quote(text) + " is not a percentage from 0, such as 5%";
    };
    return command.add_option_function<std::string>(flag, take, description)->check(check)->type_name("N%");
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
