#include "frontend/package/compile.hpp"

#include <cstdlib>
#include <sstream>

#include "frontend/package/cache.hpp"
#include "support/hash.hpp"
#include "support/lexer.hpp"

namespace Mln {
namespace {

using Words = std::vector<std::string>;

Words operator+(Words words, const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
    return words;
}

struct Toolchain {
    Words compiler;
    std::string version;
    Path sdk_library;
    Words compile_flags, link_flags;
};

/// $CXX may be several words, as in "ccache g++".
Words compiler_of(const GraphPlan& graph) {
    if (graph.compiler) return {graph.compiler->value};
    const char* variable = std::getenv("CXX");
    std::istringstream text(variable ? variable : "");
    Words words;
    for (std::string word; text >> word;) words.push_back(word);
    return words.empty() ? Words{"c++"} : words;
}

std::string version_of(const Words& compiler, const Plan& plan) {
    try {
        const ProcessResult result = run_process(compiler + Words{"--version"});
        return result.output + result.errors;
    } catch (const Error& error) {
        throw Error(Diagnostic{
            fmt::format("package {} needs a C++ compiler: {}", quote(plan.name), error.diagnostics().front().message),
            plan.graph.compiler ? std::optional(plan.graph.compiler->location) : std::nullopt,
            {"install one for C++20, and name it as `compiler` under [toolchain.cpp], or in $CXX"}});
    }
}

Toolchain toolchain_of(const Plan& plan) {
    const GraphPlan& graph = plan.graph;
    const Path prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
    Toolchain toolchain{compiler_of(graph)};
    toolchain.version = version_of(toolchain.compiler, plan);
    toolchain.sdk_library = prefix / "lib" / "libmln_sdk.so";
    for (const Path& part : {toolchain.sdk_library, prefix / "include/mln/sdk/module.hpp"})
        if (!exists(part)) fail("the SDK is not installed beside this program: {} is missing", part.string());

    Words& compile = toolchain.compile_flags;
    compile = {"-std=c++20", "-I" + (prefix / "include").string()};
    for (const Path& include : graph.includes) compile.push_back("-I" + include.string());
    for (const std::string& define : graph.defines) compile.push_back("-D" + define);
    compile = compile + graph.flags;

    Words& link = toolchain.link_flags;
    link = graph.flags;
    const auto add_library = [&](const Path& file) {
        link = link + Words{file.string(), "-Xlinker", "-rpath", "-Xlinker", file.parent_path().string()};
    };
    add_library(toolchain.sdk_library);
    for (const std::string& library : graph.libraries) {
        if (Path(library).is_absolute())
            add_library(library);
        else
            link.push_back("-l" + library);
    }
    return toolchain;
}

/// A hash of all that decides the program, but for the contents of files.
std::string recipe_of(const Plan& plan, const Toolchain& toolchain) {
    Words words = toolchain.compiler + Words{toolchain.version} + toolchain.compile_flags + toolchain.link_flags;
    for (const Path& source : plan.graph.sources) words.push_back(source.string());
    for (const char* variable : {"CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}) {
        const char* value = std::getenv(variable);
        words.emplace_back(value ? value : "");
    }
    return hash_of(join_as(words, quote));
}

/// Returns the files that went into the program.
std::set<Path> build(const Plan& plan, const Toolchain& toolchain, const Path& program) {
    const auto run = [&](const Words& arguments, std::string_view failure) {
        const ProcessResult result = run_process(toolchain.compiler + arguments);
        if (!result.succeeded()) blame_package(plan, failure, result);
        pass_on_output(result);
    };
    std::set<Path> inputs{toolchain.sdk_library};
    Words objects;
    for (const Path& source : plan.graph.sources) {
        const std::string object = fmt::format("{}.{}.o", program.string(), objects.size()), depfile = object + ".d";
        run(toolchain.compile_flags +
                Words{"-MD", "-MT", "object", "-MF", depfile, "-c", source.string(), "-o", object},
            "does not compile");
        for (const Path& input : parse_depfile(read_file(depfile))) inputs.insert(absolute(input));
        objects.push_back(object);
    }
    run(objects + toolchain.link_flags + Words{"-o", program.string()}, "does not link");
    for (const std::string& library : plan.graph.libraries)
        if (Path(library).is_absolute()) inputs.insert(library);
    return inputs;
}

}  // namespace

Path compile_package(const Plan& plan) {
    const Toolchain toolchain = toolchain_of(plan);
    return cached_program(recipe_of(plan, toolchain),
                          [&](const Path& program) { return build(plan, toolchain, program); });
}

void blame_package(const Plan& plan, std::string_view what, const ProcessResult& process, Words notes) {
    std::string printed = process.output + process.errors;
    while (printed.ends_with('\n')) printed.pop_back();
    if (!printed.empty()) notes.push_back("the output was:\n" + printed);
    throw Error(Diagnostic{fmt::format("package {} {}", quote(plan.name), what), {}, std::move(notes)});
}

void pass_on_output(const ProcessResult& process) {
    std::fputs((process.output + process.errors).c_str(), stderr);
}

}  // namespace Mln
