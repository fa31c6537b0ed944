// Names with dots, such as "model.layers.3.mlp", and the patterns that policies and hooks pick them by.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace Mln {

/// The parts of a path between its dots, or of a list between other separators. Empty ones count too.
std::vector<std::string> segments_of(std::string_view path, char separator = '.');

/// Whether each segment is a name without `*`, or just `*`, which stands for any one segment.
bool is_path_pattern(std::string_view pattern);

// These two allocate nothing, as a session asks them on each call.

/// Whether the pattern is for this very path.
bool matches_path(std::string_view pattern, std::string_view path);
/// Whether it is for this path or for one above it.
bool path_covers(std::string_view pattern, std::string_view path);

}  // namespace Mln
