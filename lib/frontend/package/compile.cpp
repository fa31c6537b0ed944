#include "frontend/package/compile.hpp"

#include <cstdlib>

#include "frontend/package/cache.hpp"
#include "frontend/package/lookups.hpp"
#include "support/hash.hpp"
#include "support/lexer.hpp"
#include "support/linker_output.hpp"
#include "support/messages.hpp"

namespace Mln {
namespace {

using Words = Commands::Words;

Words operator+(Words words, const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
    return words;
}

/// A hash of all that decides the product, but for the contents of files.
std::string recipe_of(const Commands& commands) {
    Words words = commands.linker + commands.link_flags + Words{commands.versions};
    for (const Words& command : commands.compile)
        words = std::move(words) + command + Words{meaning_of_native(command)};
    for (const char* variable : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH",
                                 "COMPILER_PATH", "GCC_EXEC_PREFIX", "CCC_OVERRIDE_OPTIONS", "SOURCE_DATE_EPOCH"}) {
        const char* value = std::getenv(variable);
        words.emplace_back(value ? value : "");
    }
    return hash_of(join_as(words, quote));
}

Ingredients build(const GraphPlan& package, const Commands& commands, const Path& product) {
    Ingredients ingredients{{commands.libraries.begin(), commands.libraries.end()}};
    const auto run = [&](const Words& command, std::string_view failure) {
        const ProcessResult result = run_process(command);
        if (!result.succeeded()) blame_package(package, failure, result);
        pass_on_output(result);
        ingredients.printed += result.output + result.errors;
    };
    Words objects;
    for (const Words& command : commands.compile) {
        announce({"compiling package " + quote(package.name), objects.size(), commands.compile.size()});
        const std::string object = fmt::format("{}.{}.o", product.string(), objects.size()), depfile = object + ".d";
        run(command + Words{"-MD", "-MT", "object", "-MF", depfile, "-o", object}, "does not compile");
        for (const Path& input : parse_depfile(read_file(depfile))) ingredients.read.insert(input);
        objects.push_back(object);
    }
    const LinkerOutput output(product);
    run(commands.linker + objects + commands.link_flags + Words{"-o", output.argument()}, "does not link");
    watch_include_folders(commands, ingredients);
    watch_libraries(commands, ingredients);
    return ingredients;
}

}  // namespace

Path compile_package(const GraphPlan& package, PackageProduct product) {
    return compile_package(package, commands_for(package, product));
}

Path compile_package(const BuildPlan& package, const Commands& commands) {
    return cached_program(recipe_of(commands), [&](const Path& file) { return build(package, commands, file); });
}

void blame_package(const GraphPlan& package, std::string_view what, const ProcessResult& process, Words notes,
                   const std::optional<Location>& location) {
    std::string printed = process.output + process.errors;
    while (printed.ends_with('\n')) printed.pop_back();
    if (!printed.empty()) notes.push_back("the output was:\n" + printed);
    throw Error(Diagnostic{fmt::format("package {} {}", quote(package.name), what), location, std::move(notes)});
}

void pass_on_output(const ProcessResult& process) {
    pass_on(process.output + process.errors);
}

}  // namespace Mln
