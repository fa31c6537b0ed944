// The patterns of policies, for other dotted names too.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace Mln {

/// A pattern covers its path and everything below; `*` stands for one segment.
bool path_covers(const std::string& pattern, const std::string& path);

/// Whether the pattern is for this very path.
bool matches_path(std::string_view pattern, std::string_view path);

/// Notes that lead from a pattern that matches none of `paths` to those near it.
std::vector<std::string> near_path_notes(std::string_view pattern, std::span<const std::string> paths);

}  // namespace Mln
