#include "application/wasm.hpp"

#include <algorithm>
#include <array>

#include "application/tools.hpp"
#include "frontend/package/compile.hpp"
#include "frontend/package/installation.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Words = Commands::Words;

/// Debian has its headers only under this older name of wasm32-wasip1, which clang warns of.
const Words target_flags{"--target=wasm32-wasi", "-Wno-deprecated"};

const Words compile_defaults{"-std=c++20", "-O2", "-fno-exceptions"};

/// The stack comes first, so that overflowing it traps and does not overwrite the data. clang would run wasm-opt
/// wherever it finds one, and the bytes would depend on that.
const Words link_defaults{"-mexec-model=reactor",      "--no-wasm-opt",          "-Wl,--stack-first",
                          "-Wl,-z,stack-size=1048576", "-Wl,--export=mln_enter", "-Wl,--strip-all"};

/// Keeps the folders' names out of `assert` and std::source_location.
Words hide_folders(const BuildPlan& package, const Path& sdk) {
    Words flags{"-Wno-builtin-macro-redefined", "-D__FILE__=__FILE_NAME__"};
    const auto hide = [&](const Path& folder) {
        flags.push_back("-fmacro-prefix-map=" + (folder / "").string() + "=");
    };
    hide(sdk);
    for (const BuildPlan& used : package.used) std::ranges::for_each(used.includes, hide);
    std::ranges::for_each(package.includes, hide);
    for (const Path& source : package.sources) hide(source.parent_path());
    return flags;
}

/// The bytes of mln_hook_table, as numbers, so that no text of the manifest becomes code.
std::string hook_table(std::span<const RuntimeHookPlan> hooks) {
    std::string table;
    for (const RuntimeHookPlan& hook : hooks) {
        const std::string owner = hook.provider ? *hook.provider + '.' : hook.package + ':';
        table += hook.path.value + '\0' + owner + hook.function.value + '\0';
    }
    return join_as(table + '\0', [](char byte) { return std::to_string(static_cast<signed char>(byte)); }, ",");
}

void choose_tools(const BuildPlan& package, Commands& commands) {
    const std::string need = fmt::format("the orchestration of package {}", quote(package.name));
    if (package.compiler) {
        commands.linker = {package.compiler->value};
        commands.versions = version_of(commands.linker, need + " needs its compiler", package.compiler,
                                       "name a clang++ that compiles for wasm32-wasi, or none");
    } else {
        const ExternalTool clang = find_clang(need);
        commands.linker = {clang.program};
        commands.versions = clang.version;
    }
    append(commands.linker, target_flags);
    if (!package.linker || package.linker->value == "lld") return;
    const ExternalTool linker = find_tool(package.linker->value, need, "lld-22");
    commands.link_flags.push_back("-fuse-ld=" + linker.program.string());
    commands.versions += linker.version;
}

Commands wasm_commands(const Plan& plan) {
    const BuildPlan& package = plan.orchestration->wasm;
    const Path sdk = sdk_include_folder();
    Commands commands{.link_flags = link_defaults};
    choose_tools(package, commands);
    append(commands.link_flags, package.flags);
    commands.link_flags.emplace_back("-lc-printscan-long-double");  // Or printing or reading one aborts.

    Words compiler = commands.linker;
    append(compiler, compile_defaults);
    compiler.push_back("-I" + sdk.string());
    const auto add_build = [&](const BuildPlan& build) {
        const auto is_its = [&](const RuntimeHookPlan& hook) { return !hook.provider && hook.package == build.name; };
        Words command = compiler;
        if (&build != &package) command.emplace_back("-DMLN_USED");
        if (&build == &package || std::ranges::any_of(plan.runtime_hooks, is_its))
            command.push_back("-DMLN_PUBLISHER=" + quote(build.name));
        append(command, hide_folders(build, sdk));
        append(command, compile_flags(build));
        for (const Path& source : build.sources) append(commands.compile.emplace_back(command), {"-c", source});
        for (const std::string& library : build.libraries) add_library(library, commands);
    };
    add_build(package);
    std::ranges::for_each(package.used, add_build);
    append(commands.compile.emplace_back(compiler),
           {"-DMLN_HOOK_TABLE=" + hook_table(plan.runtime_hooks), "-c", sdk / "mln/sdk/orchestration/platform.cpp"});
    return commands;
}

/// The Debian packages whose files the compiler does not find.
Words missing_packages(const BuildPlan& package, const Commands& commands) {
    const std::array<std::pair<const char*, const char*>, 4> questions{{
        {"-print-file-name=libc.a", "wasi-libc"},
        {"-print-file-name=libc++.a", "libc++-22-dev-wasm32"},
        {"-print-libgcc-file-name", "libclang-rt-22-dev-wasm32"},
        {"-print-prog-name=wasm-ld", "lld-22"},
    }};
    Words missing;
    for (const auto& [question, debian_package] : questions) {
        Words command = commands.linker;
        append(command, package.flags);
        command.emplace_back(question);
        const ProcessResult result = run_process(command);
        const Path file = result.output.substr(0, result.output.find('\n'));
        if (result.succeeded() && !(file.is_absolute() && exists(file))) missing.emplace_back(debian_package);
    }
    return missing;
}

/// What the tools' complaints mean in a sandbox.
Words advice_on(std::string_view complaints) {
    const auto says = [&](std::string_view words) { return complaints.find(words) != std::string_view::npos; };
    if (says("include/mln/runtime/"))
        return {
            "the headers of mln/runtime/ are for the calling program; in orchestration, include only "
            "<mln/sdk/orchestration.hpp>, which has its own Session and Tensor"};
    if (says("include/mln/sdk/native/"))
        return {
            "<mln/sdk/native.hpp> and <mln/sdk/operator.hpp> are for a provider; list that source in [build.native]"};
    if (says("with exceptions disabled") || says("undefined symbol: __cxa_throw"))
        return {"orchestration has no exceptions; session.refuse(message) ends a call"};
    if (says("undefined symbol: Mln::Sdk::"))
        return {
            "a graph's module cannot be made or run in orchestration; own it with modules.insert<T>(name), and "
            "call it with session.invoke"};
    if (says("mutex' in namespace 'std'") || says("thread' in namespace 'std'") || says("async' in namespace 'std'"))
        return {"orchestration has no threads, and needs no locks: each session has its own copy of every variable"};
    if (says("undefined symbol: ") || says("file not found"))
        return {
            "orchestration has the C++ library, but no files, network, clock or threads; code that needs those, or "
            "a library of this machine, belongs in [build.native]"};
    return {};
}

[[noreturn]] void explain(const Error& error, const BuildPlan& package, const Commands& commands) {
    if (const Words missing = missing_packages(package, commands); !missing.empty())
        throw Error(
            Diagnostic{fmt::format("the orchestration of package {} needs tools for WebAssembly that are not installed",
                                   quote(package.name)),
                       package.location,
                       {"on Debian 12, run: apt-get install " + join(missing, " ")}});
    const std::string_view complaints = error.what();
    if (complaints.find("--export not found: mln_enter") != std::string_view::npos) lacks_entrypoint(package);
    Diagnostic diagnostic = error.diagnostics().front();
    append(diagnostic.notes, advice_on(complaints));
    throw Error(std::move(diagnostic));
}

}  // namespace

std::string compile_wasm(const Plan& plan) {
    const BuildPlan& package = plan.orchestration->wasm;
    const Commands commands = wasm_commands(plan);
    try {
        return read_file(compile_package(package, commands));
    } catch (const Error& error) {
        explain(error, package, commands);
    }
}

void lacks_entrypoint(const BuildPlan& package) {
    throw Error(Diagnostic{
        fmt::format("the orchestration of package {} has no ENTRYPOINT", quote(package.name)),
        package.location,
        {"in one of its sources, include <mln/sdk/orchestration.hpp> and add ENTRYPOINT(YourOrchestration)"}});
}

}  // namespace Mln
