// What one expression mentions.
#pragma once

#include "loop/walk.hpp"

namespace Mln {

/// Its variables and buffers.
inline std::set<std::string> names_in(const Expr& expr) {
    std::set<std::string> names = names_in(Block{{0, Let{"", expr}}});
    names.erase("");
    return names;
}

}  // namespace Mln
