// How mlnc talks to a package, which is a program: `PACKAGE FOLDER EXPORT [DIMENSION...]`.
//
// The dimensions are in their text form. The package answers with files in the folder, so that it is free to print.
// It writes them in the order below, and stops early, with status 0, if it lacks the export or a dimension's range:
// mlnc words those errors, as it has the manifest.
#pragma once

#include "support/files.hpp"
#include "support/lexer.hpp"

namespace Mln::Protocol {

inline constexpr const char* exports = "exports";        ///< A list of what it publishes.
inline constexpr const char* dimensions = "dimensions";  ///< A list of those that its inputs use.
inline constexpr const char* paths = "paths";            ///< A list of its modules and parameters.
inline constexpr const char* graph = "graph";            ///< Text IR.
inline constexpr const char* fault = "fault";            ///< At any point, a list of an error's message and notes.

inline void write_list(const Path& file, std::span<const std::string> items) {
    write_file(file, join_as(items, quote, "\n"));
}

/// None if the package did not get as far as writing it.
inline std::optional<std::vector<std::string>> read_list(const Path& file) {
    if (!exists(file)) return std::nullopt;
    const std::string text = read_file(file);
    std::vector<std::string> items;
    for (Lexer lexer(text, file.string()); !lexer.at_end();) items.push_back(lexer.string());
    return items;
}

}  // namespace Mln::Protocol
