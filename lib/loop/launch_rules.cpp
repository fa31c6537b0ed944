#include "loop/kernel.hpp"

namespace Mln {

std::optional<std::string> broken_rule(const Kernel&) {
    return std::nullopt;
}

}  // namespace Mln
