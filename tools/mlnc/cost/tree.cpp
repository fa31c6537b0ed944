#include "cost/tree.hpp"

#include <algorithm>
#include <map>

#include "report/cost/graph_cost.hpp"

namespace Mln::Cost {

size_t depth_of(const std::string& path) {
    return std::ranges::count(path, '.') + 1;
}

std::vector<std::string> tree_of(std::span<const std::string> paths) {
    std::map<std::string, size_t> arrivals;
    std::map<std::vector<size_t>, std::string> by_ancestry;
    for (const std::string& path : paths) {
        std::vector<size_t> ancestry;
        for (const std::string& around : modules_around(path)) {
            ancestry.push_back(arrivals.try_emplace(around, arrivals.size()).first->second);
            by_ancestry.try_emplace(ancestry, around);
        }
    }
    std::vector<std::string> tree;
    tree.reserve(by_ancestry.size());
    for (const auto& [ancestry, path] : by_ancestry) tree.push_back(path);
    return tree;
}

size_t depth_for_screen(std::span<const std::string> tree) {
    constexpr size_t least_depth = 2, most_rows = 40;
    std::vector<size_t> depths;
    depths.reserve(tree.size());
    for (const std::string& path : tree) depths.push_back(depth_of(path));
    std::ranges::sort(depths);
    return depths.size() <= most_rows ? SIZE_MAX : std::max(depths[most_rows] - 1, least_depth);
}

std::string indented(const std::string& path) {
    return std::string(2 * (depth_of(path) - 1), ' ') + path.substr(path.rfind('.') + 1);
}

}  // namespace Mln::Cost
