// Module paths as the rows of a tree.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace Mln::Cost {

/// The count of its segments.
size_t depth_of(const std::string& path);

/// The paths and all modules around them, once each. A module comes just before those inside it, and otherwise they
/// keep the order in which they first appear.
std::vector<std::string> tree_of(std::span<const std::string> paths);

/// The greatest depth at which a tree still fits a screen.
size_t depth_for_screen(std::span<const std::string> tree);

/// Its last segment, indented by its depth.
std::string indented(const std::string& path);

}  // namespace Mln::Cost
