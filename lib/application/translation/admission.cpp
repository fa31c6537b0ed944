#include "application/translation/admission.hpp"

#include <algorithm>
#include <array>

#include "support/diagnostic.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

constexpr uint64_t most_table_elements = 100'000;
constexpr std::string_view request_type = "(i32, i32) -> (i32)";

struct RequiredExport {
    std::string_view name, type;
};
constexpr std::array<RequiredExport, 3> required_exports{
    {{"memory", "memory"}, {"_initialize", "() -> ()"}, {"mln_enter", "(i32) -> ()"}}};

/// By how the name of a WASI function starts. The first that fits counts.
struct Cause {
    std::string_view prefix, in_source;
};
constexpr std::array<Cause, 10> wasi_causes{{
    {"path_", "fopen, <fstream> or <filesystem>"},
    {"fd_prestat", "fopen, <fstream> or <filesystem>"},
    {"fd_", "printf, <iostream> or another stream"},
    {"clock_", "time() or a clock of <chrono>"},
    {"poll_", "sleeping"},
    {"random_", "std::random_device"},
    {"environ_", "getenv, or the locale of <iostream>"},
    {"proc_exit", "exit()"},
    {"args_", "main()"},
    {"sock_", "a socket"},
}};

std::string_view likely_cause(const WasmModule::Import& import) {
    if (import.module == "env") return "something that is declared but never defined";
    if (!import.module.starts_with("wasi")) return {};
    const auto cause =
        std::ranges::find_if(wasi_causes, [&](const Cause& each) { return import.name.starts_with(each.prefix); });
    return cause == wasi_causes.end() ? "" : cause->in_source;
}

void check_imports(const WasmModule& module) {
    std::vector<std::string> names, notes;
    std::map<std::string_view, std::vector<std::string>> by_cause;
    for (const WasmModule::Import& import : module.imports) {
        if (import.module == "mln" && import.name == "request") {
            if (import.type != request_type)
                fail("the orchestration imports \"mln.request\" as {}, but it is {}", import.type, request_type);
            continue;
        }
        names.push_back(quote(import.module + "." + import.name));
        if (const std::string_view cause = likely_cause(import); !cause.empty())
            by_cause[cause].push_back(quote(import.name));
    }
    if (names.empty()) return;
    notes.reserve(by_cause.size() + 1);
    for (const auto& [cause, imports] : by_cause)
        notes.push_back(fmt::format("the likely cause of {} is {}", join(imports), cause));
    notes.emplace_back("orchestration has no files, clock or network; a native provider is the place for those");
    throw Error(Diagnostic{
        fmt::format("the orchestration imports {}, which the sandbox does not have", join(names)), {}, notes});
}

void check_exports(const WasmModule& module) {
    for (const auto& [name, type] : required_exports) {
        const auto found = module.exports.find(std::string(name));
        if (found == module.exports.end()) fail("the orchestration does not export {}", quote(name));
        if (found->second.type != type)
            fail("the orchestration exports {} as {}, but it must be {}", quote(name), found->second.type, type);
    }
}

}  // namespace

std::string admit(const WasmModule& module) {
    if (module.has_shared_memory)
        throw Error(Diagnostic{"the orchestration has a shared memory, but the sandbox has no threads",
                               {},
                               {"build it without -pthread and --shared-memory"}});
    check_imports(module);
    check_exports(module);
    if (module.table_elements > most_table_elements)
        fail("the orchestration's tables have {} elements, and the sandbox has room for {}", module.table_elements,
             most_table_elements);
    std::vector<std::string> names;
    names.reserve(required_exports.size());
    for (const RequiredExport& each : required_exports) names.emplace_back(each.name);
    return stripped(module, names);
}

}  // namespace Mln
