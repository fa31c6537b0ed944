// Compiled packages, kept by content in the cache folder.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "support/files.hpp"

namespace Mln {

/// Makes a program at the given path, in a folder of its own, and returns the files that went into it.
using BuildProgram = std::function<std::set<Path>(const Path& program)>;

/// The program for a recipe, which is a hash of how it is built. It is built only if it never was, or if a file that
/// went into it has other contents now. Any number of processes may call this at once.
Path cached_program(const std::string& recipe, const BuildProgram& build);

/// The prerequisites of the first rule in a file that a compiler's -MD wrote.
std::vector<Path> parse_depfile(std::string_view text);

}  // namespace Mln
