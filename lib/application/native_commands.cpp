#include "application/native_commands.hpp"

#include <algorithm>
#include <set>

#include "application/tools.hpp"
#include "frontend/package/installation.hpp"
#include "support/lexer.hpp"
#include "support/triple.hpp"

namespace Mln {
namespace {

using Words = Commands::Words;

/// The provider's own build comes first.
std::vector<const BuildPlan*> builds_of(const BuildPlan& provider) {
    std::vector<const BuildPlan*> builds{&provider};
    for (const BuildPlan& used : provider.used) builds.push_back(&used);
    return builds;
}

/// A build in C++ may have sources in C too, as libraries often come that way.
bool is_c(const BuildPlan& build, const Path& source) {
    return build.language == Language::C || source.extension() == ".c";
}

bool has_cpp(const BuildPlan& provider) {
    return std::ranges::any_of(builds_of(provider), [](const BuildPlan* build) {
        return std::ranges::any_of(build->sources, [&](const Path& source) { return !is_c(*build, source); });
    });
}

std::string advice_to_name_compiler(const BuildPlan& provider) {
    return fmt::format("name one as `compiler` under [toolchain.{}.native]",
                       provider.language == Language::C ? "c" : "cpp");
}

/// Clang compiles for any triple, but needs that triple's libraries.
void require_cross_libraries(const BuildPlan& provider, const std::string& triple, const Words& compiler) {
    const bool cpp = has_cpp(provider);
    for (const std::string file : {"libc.so", cpp ? "libstdc++.so" : "libgcc.a"}) {
        Words command = compiler;
        append(command, provider.flags);
        command.push_back("-print-file-name=" + file);
        if (run_process(command).output.starts_with('/')) continue;
        const char* debian = architecture_of(triple) == "aarch64" ? "arm64" : "amd64";
        throw Error(
            Diagnostic{fmt::format("provider {} needs a cross toolchain for {}, but its {} is not installed",
                                   quote(provider.label), triple, file),
                       provider.location,
                       {fmt::format("on Debian 12, run: apt-get install libc6-dev-{0}-cross {1}-12-dev-{0}-cross",
                                    debian, cpp ? "libstdc++" : "libgcc"),
                        "or " + advice_to_name_compiler(provider)}});
    }
}

/// $CC and $CXX are for this machine, so they do not count for another.
void choose_compiler(const BuildPlan& provider, const std::string& triple, Commands& commands) {
    const std::string title = "provider " + quote(provider.label);
    const bool cpp = has_cpp(provider);
    if (is_foreign(triple) && !provider.compiler) {
        const ExternalTool clang = find_clang(fmt::format("{} for {}", title, triple));
        commands.linker = {clang.program.string(), "--target=" + triple,
                           cpp ? "--driver-mode=g++" : "--driver-mode=gcc"};
        commands.versions = clang.version;
        if (!provider.linker) commands.link_flags.emplace_back("-fuse-ld=lld");
        return require_cross_libraries(provider, triple, commands.linker);
    }
    commands.linker = cpp ? compiler_of(provider, "CXX", "c++") : compiler_of(provider, "CC", "cc");
    commands.versions = version_of(commands.linker, fmt::format("{} needs a {} compiler", title, cpp ? "C++" : "C"),
                                   provider.compiler, advice_to_name_compiler(provider));
    if (is_foreign(triple) && commands.versions.find("clang") != std::string::npos)
        commands.linker.push_back("--target=" + triple);
}

bool wants_symbols(const BuildPlan& provider) {
    return std::ranges::any_of(provider.flags, [](const std::string& flag) { return flag.starts_with("-g"); });
}

/// Keeps this machine's folders out of __FILE__. The last match counts, and so the outer folders come first.
Words prefix_maps(const BuildPlan& provider) {
    std::set<Path> folders{sdk_include_folder()};
    if (wants_symbols(provider)) folders.insert(std::filesystem::current_path());
    for (const BuildPlan* build : builds_of(provider)) {
        folders.insert(build->includes.begin(), build->includes.end());
        for (const Path& source : build->sources) folders.insert(source.parent_path());
    }
    Words flags;
    for (const Path& folder : folders) flags.push_back("-ffile-prefix-map=" + folder.string() + "=.");
    return flags;
}

/// The user's flags come last, and so overrule these.
Words compile_command(Words command, const BuildPlan& build, const Path& source) {
    const bool c = is_c(build, source);
    append(command, c ? Words{"-x", "c"} : Words{"-std=c++20", "-fvisibility-inlines-hidden"});
    for (const std::string& flag : compile_flags(build))
        if (!flag.starts_with("-std=") || (flag.find("++") == std::string::npos) == c) command.push_back(flag);
    append(command, {"-c", source.string()});
    return command;
}

void add_sources(const BuildPlan& provider, Words compiler, Commands& commands) {
    append(compiler, {"-O2", "-fPIC", "-fvisibility=hidden", "-I" + sdk_include_folder().string()});
    append(compiler, prefix_maps(provider));
    for (const BuildPlan* build : builds_of(provider)) {
        Words command = compiler;
        if (build != &provider) command.emplace_back("-DMLN_USED");
        for (const Path& source : build->sources) commands.compile.push_back(compile_command(command, *build, source));
    }
}

void add_link_flags(const BuildPlan& provider, Commands& commands) {
    const Path script = sdk_include_folder() / "mln/c/provider.map";
    commands.libraries.push_back(script);
    append(commands.link_flags,
           {"-shared", "-Wl,-z,defs,--as-needed", "-Xlinker", "--version-script=" + script.string()});
    if (!wants_symbols(provider)) commands.link_flags.emplace_back("-s");
    append(commands.link_flags, provider.flags);
    for (const BuildPlan* build : builds_of(provider))
        for (const std::string& library : build->libraries) add_library(library, commands);
    add_library("m", commands);
}

}  // namespace

Commands native_commands(const BuildPlan& provider, const std::string& triple) {
    Commands commands;
    choose_compiler(provider, triple, commands);
    add_sources(provider, commands.linker, commands);
    choose_linker(provider, commands);
    add_link_flags(provider, commands);
    return commands;
}

}  // namespace Mln
