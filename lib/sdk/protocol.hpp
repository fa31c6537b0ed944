// How mlnc talks to a package, which is a program: `PACKAGE FOLDER REQUEST [ARGUMENT...]`.
//
// Both sides write files in the folder, so that the package is free to print. A request is named for what it makes.
// mlnc sends it with PackageProgram::ask, and the table in main.cpp leads to the function that answers it.
#pragma once

#include "support/files.hpp"
#include "support/lexer.hpp"

namespace Mln::Protocol {

// What a package writes for every request.
inline constexpr const char* exports = "exports";  ///< First, a list of what it publishes.
inline constexpr const char* fault = "fault";      ///< At any point, a list of an error's message and notes.
inline constexpr const char* done = "done";        ///< Last, an empty file.
/// Before a fault that has one, its line in the package's source.
inline constexpr const char* location = "location";

/// The request for a model, and its answer in text IR. The model is the first module among the exports in the
/// arguments. There is no graph if a dimension lacks a range: mlnc words that error, as it has the manifest.
inline constexpr const char* graph = "graph";
inline constexpr const char* ranges = "ranges";  ///< From mlnc, a list of dimensions in their text form.
/// From mlnc, a list with three items for each hook: its path, its "package:export", and the shared object that has
/// it, or "" for the program itself.
inline constexpr const char* hooks = "hooks";
/// From mlnc, if the model is one of several: a list with the name that its root takes.
inline constexpr const char* label = "label";
/// The export of an orchestration that is being traced. Its model is the module that it owns at the label's path.
inline constexpr const char* orchestration = "mln_orchestration";
inline constexpr const char* dimensions = "dimensions";  ///< A list of those that the model's inputs use.
inline constexpr const char* paths = "paths";            ///< A list of its modules and parameters.
inline constexpr const char* points = "points";          ///< A list of the paths at which it applies hooks.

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

inline void write_location(const Path& file, const Location& at) {
    write_file(file, fmt::format("{} {} {} {} {}", quote(at.file), at.line, at.column, at.length, quote(at.line_text)));
}

inline std::optional<Location> read_location(const Path& file) {
    if (!exists(file)) return std::nullopt;
    const std::string text = read_file(file);
    Lexer lexer(text, file.string());
    const auto number = [&] { return static_cast<int>(lexer.integer()); };
    return Location{lexer.string(), number(), number(), number(), lexer.string()};
}

}  // namespace Mln::Protocol
