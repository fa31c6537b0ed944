// The patterns of policies, for other dotted names too.
#pragma once

#include <string>

namespace Mln {

/// A pattern covers its path and everything below; `*` stands for one segment.
bool path_covers(const std::string& pattern, const std::string& path);

}  // namespace Mln
