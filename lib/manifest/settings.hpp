// `[packages.NAME]`: the values that packages give to each other's variables.
#pragma once

#include "manifest/dependencies.hpp"

namespace Mln {

/// For each package's name, a MACRO=VALUE for each of its variables that has a value.
using VariableDefines = std::map<std::string, std::vector<std::string>>;

/// Throws one Error for all faults.
VariableDefines define_variables(const PackageGraph& packages);

/// The name in "NAME", "NAME=VALUE" or "NAME(x)=VALUE".
std::string macro_of(const std::string& define);

}  // namespace Mln
