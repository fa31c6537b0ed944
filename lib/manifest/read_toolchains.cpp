// The [toolchain] section.
#include <sys/utsname.h>

#include "manifest/manifest.hpp"
#include "manifest/reading.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

struct Settings {
    std::optional<Located<std::string>> compiler, linker;
    const Entry* triple = nullptr;
    std::vector<std::string> flags;
};

std::vector<Key> keys_of(Settings& settings) {
    const auto program = [](std::optional<Located<std::string>>& field) {
        return [&field](const Entry& entry) { field = {read_name_or_path(entry), entry.location}; };
    };
    return {{"compiler", program(settings.compiler)},
            {"linker", program(settings.linker)},
            {"triple", [&settings](const Entry& entry) { settings.triple = &entry; }},
            {"flags", list_of(settings.flags, std::mem_fn(&Entry::string))}};
}

void require_this_machine(const Entry& triple) {
    utsname machine{};
    uname(&machine);
    std::string architecture = triple.string().substr(0, triple.text.find('-'));
    if (architecture == "amd64") architecture = "x86_64";
    if (architecture == "arm64") architecture = "aarch64";
    if (architecture == machine.machine && triple.text.find("-linux") != std::string::npos) return;
    triple.fail(
        fmt::format("a graph package runs on this machine, so it cannot be compiled for {}", quote(triple.text)),
        fmt::format("remove it, or write \"{}-linux-gnu\"; the model's own triple goes under [target]",
                    std::string(machine.machine)));
}

/// The graph's own settings replace the language's, but its flags come after the language's.
void read_cpp_toolchain(const Entry& table, GraphPlan& plan) {
    Settings language, graph, other;
    std::vector<Key> keys = keys_of(language);
    keys.push_back({"graph", [&](const Entry& entry) { read_table(entry, keys_of(graph)); }});
    // A manifest may set the tools for kinds of build that it has none of.
    for (const char* kind : {"orchestration", "native"})
        keys.push_back({kind, [&](const Entry& entry) { read_table(entry, keys_of(other)); }});
    read_table(table, keys);

    if (const Entry* triple = graph.triple ? graph.triple : language.triple) require_this_machine(*triple);
    plan.compiler = graph.compiler ? graph.compiler : language.compiler;
    plan.linker = graph.linker ? graph.linker : language.linker;
    plan.flags = language.flags;
    plan.flags.insert(plan.flags.end(), graph.flags.begin(), graph.flags.end());
}

}  // namespace

void read_toolchains(const Entry& table, GraphPlan& graph) {
    read_table(table, {{"cpp", [&](const Entry& entry) { read_cpp_toolchain(entry, graph); }}});
}

}  // namespace Mln
