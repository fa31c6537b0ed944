#include "tune/runner.hpp"

#include <unistd.h>
#include <nlohmann/json.hpp>

#include <cstring>
#include <utility>

#include "support/diagnostic.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

std::vector<std::string> command_for(std::vector<std::string> words, const Request& request, size_t threads) {
    words.insert(words.end(), {"bench", request.artifact.string(), "--entrypoint", request.entrypoint, "--warmup", "1",
                               "--runs", std::to_string(request.runs), "--profile", "--json"});
    if (threads > 0) words.insert(words.end(), {"--threads", std::to_string(threads)});
    for (const Path& input : request.inputs) words.insert(words.end(), {"-i", input.string()});
    if (!request.outputs.empty()) words.insert(words.end(), {"-o", request.outputs.string()});
    return words;
}

void become(std::vector<std::string> words) {
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    execvp(arguments.front(), arguments.data());
    fail("cannot run {}: {}", words.front(), std::strerror(errno));
}

Timing parse_timing(const std::string& answer) try {
    const auto milliseconds = [](const nlohmann::json& number) {
        if (number.get<double>() < 0) fail("the runner gives a time below 0");
        return number.get<double>();
    };
    const nlohmann::json json = nlohmann::json::parse(answer);
    Timing timing{milliseconds(json.at("median_ms"))};
    for (const nlohmann::json& call : json.at("profile")) timing.calls.push_back(milliseconds(call.at("ms")));
    return timing;
} catch (const nlohmann::json::exception& error) {
    throw Error(Diagnostic{"the runner does not answer as `mln-run bench --profile --json` does",
                           {},
                           {error.what(), "anything else that it prints must go to standard error"}});
}

}  // namespace

std::vector<std::string> split_words(std::string_view command) {
    std::vector<std::string> words;
    bool is_in_word = false;
    char open_quote = 0;
    for (size_t at = 0; at < command.size(); ++at) {
        const char next = command[at];
        if (open_quote == 0 && (next == ' ' || next == '\t' || next == '\n')) {
            is_in_word = false;
            continue;
        }
        if (!std::exchange(is_in_word, true)) words.emplace_back();
        if (next == '\\' && open_quote != '\'' && at + 1 < command.size())
            words.back() += command[++at];
        else if (open_quote == 0 && (next == '\'' || next == '"'))
            open_quote = next;
        else if (open_quote != 0 && next == open_quote)
            open_quote = 0;
        else
            words.back() += next;
    }
    if (open_quote != 0) fail("--runner {} has a quote that is not closed", quote(command));
    if (words.empty()) fail("--runner needs a command, such as \"qemu-aarch64 ./mln-run\"");
    return words;
}

Measurer measurer_for(std::vector<std::string> command, size_t threads) {
    return [command = std::move(command), threads](const Request& request, const Watch& watch) {
        const auto run = [&] { become(command_for(command, request, threads)); };
        return parse_timing(run_in_child("the run", run, request.seconds, watch));
    };
}

}  // namespace Mln
