#include "frontend/package/toolchain.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "frontend/package/installation.hpp"
#include "support/lexer.hpp"
#include "support/process.hpp"

namespace Mln {
namespace {

using Words = Commands::Words;

void add_sources(const GraphPlan& package, Words command, Commands& commands) {
    append(command, compile_flags(package));
    for (const Path& source : package.sources) append(commands.compile.emplace_back(command), {"-c", source.string()});
}

}  // namespace

Words compiler_of(const BuildPlan& package, const char* variable, const char* otherwise) {
    if (package.compiler) return {package.compiler->value};
    const char* value = std::getenv(variable);
    std::istringstream text(value ? value : "");
    Words words;
    for (std::string word; text >> word;) words.push_back(word);
    return words.empty() ? Words{otherwise} : words;
}

std::string version_of(Words program, const std::string& need, const std::optional<Located<std::string>>& setting,
                       const std::string& advice) {
    program.emplace_back("--version");
    try {
        const ProcessResult result = run_process(program);
        return result.output + result.errors;
    } catch (const Error& error) {
        throw Error(Diagnostic{fmt::format("{}: {}", need, error.diagnostics().front().message),
                               setting ? std::optional(setting->location) : std::nullopt,
                               {advice}});
    }
}

void choose_linker(const GraphPlan& package, Commands& commands) {
    if (!package.linker) return;
    const Path linker = package.linker->value;
    std::string flavour = linker.filename();
    if (flavour.starts_with("ld.")) flavour.erase(0, 3);
    if (flavour != "ld" && std::ranges::count(Words{"bfd", "gold", "lld", "mold"}, flavour) == 0) {
        commands.linker = {linker.string()};
        commands.versions +=
            version_of(commands.linker, fmt::format("package {} needs its linker", quote(package.name)), package.linker,
                       "name bfd, gold, lld or mold, or a C++ compiler to link with");
        return;
    }
    if (linker.has_parent_path()) commands.linker.push_back("-B" + linker.parent_path().string());
    if (flavour != "ld") commands.linker.push_back("-fuse-ld=" + flavour);
}

Words compile_flags(const GraphPlan& package) {
    Words flags;
    const auto add_interface = [&](const GraphPlan& each) {
        for (const Path& include : each.includes) flags.push_back("-I" + include.string());
        for (const std::string& define : each.defines) flags.push_back("-D" + define);
    };
    add_interface(package);
    std::ranges::for_each(package.used, add_interface);
    if (package.cpp_namespace) flags.push_back("-DMLN_NAMESPACE=" + package.cpp_namespace->value);
    append(flags, package.flags);
    return flags;
}

void add_library(const Path& library, Commands& commands) {
    if (!library.is_absolute()) return commands.link_flags.push_back("-l" + library.string());
    commands.libraries.push_back(library);
    commands.link_flags.push_back(library.string());
    if (library.extension() == ".a") return;
    append(commands.link_flags, {"-Xlinker", "-rpath", "-Xlinker", library.parent_path().string()});
}

Commands commands_for(const GraphPlan& package, PackageProduct product) {
    Words compiler = compiler_of(package, "CXX", "c++");
    Commands commands{.linker = compiler, .link_flags = package.flags};
    commands.versions =
        version_of(compiler, fmt::format("package {} needs a C++ compiler", quote(package.name)), package.compiler,
                   "install one for C++20, and name it as `compiler` under [toolchain.cpp], or in $CXX");
    choose_linker(package, commands);

    append(compiler, {"-std=c++20", "-I" + sdk_include_folder().string()});
    if (product == PackageProduct::Library) {
        compiler.emplace_back("-fPIC");
        commands.link_flags.emplace_back("-shared");
    }
    add_sources(package, compiler, commands);
    compiler.emplace_back("-DMLN_USED");
    for (const GraphPlan& used : package.used) add_sources(used, compiler, commands);

    add_library(sdk_library(), commands);
    for (const std::string& library : package.libraries) add_library(library, commands);
    for (const GraphPlan& used : package.used)
        for (const std::string& library : used.libraries) add_library(library, commands);
    return commands;
}

}  // namespace Mln
