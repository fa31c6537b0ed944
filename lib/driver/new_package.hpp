// `mlnc new`: a small package to start from.
#pragma once

#include <vector>

#include "support/files.hpp"

namespace Mln {

enum class Template {
    Graph,
    Application,  ///< The same graph, with an orchestration, a provider and an asset.
};

/// Fills a folder that is empty or does not exist yet. The package is named after it. Returns the files. Throws Error.
std::vector<Path> new_package(const Path& folder, Template kind = Template::Graph);

}  // namespace Mln
