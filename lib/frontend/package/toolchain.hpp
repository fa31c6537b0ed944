// The command lines that build a package.
#pragma once

#include "manifest/plan.hpp"

namespace Mln {

enum class Product {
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
Commands commands_for(const GraphPlan& package, Product product);

}  // namespace Mln
