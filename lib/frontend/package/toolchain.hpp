// The command lines that build a package.
#pragma once

#include "manifest/plan.hpp"

namespace Mln {

enum class PackageProduct {
    Program,
    Library,  ///< A shared object, which another package's program loads for its hooks.
};

struct Commands {
    using Words = std::vector<std::string>;

    std::vector<Words> compile;  ///< One for each source, those of used packages too. It lacks only the outputs.
    Words linker, link_flags;    ///< The objects go between them.
    std::vector<Path> libraries;
    std::string versions;  ///< What the programs say of themselves.
};

/// Throws Error if a tool or the SDK is missing.
Commands commands_for(const GraphPlan& package, PackageProduct product);

// Its parts, for other kinds of build.

inline void append(Commands::Words& words, const Commands::Words& more) {
    words.insert(words.end(), more.begin(), more.end());
}

/// The build's own, or else that of an environment variable, which may be several words, as in "ccache g++".
Commands::Words compiler_of(const BuildPlan& package, const char* variable, const char* otherwise);

/// Throws an Error that starts with `need`, at the `setting` that named the program, if it cannot be run.
std::string version_of(Commands::Words program, const std::string& need,
                       const std::optional<Located<std::string>>& setting, const std::string& advice);

/// A linker proper is run through the compiler, which knows the C++ libraries. Any other program takes its place.
void choose_linker(const BuildPlan& package, Commands& commands);

/// A package sees the headers of those that it uses, and so needs their macros too.
Commands::Words compile_flags(const BuildPlan& package);

/// A shared library that is named by its path is looked for there at run time.
void add_library(const Path& library, Commands& commands);

}  // namespace Mln
