// The part of a compiler's flags that holds for any machine.
#pragma once

#include <string>
#include <vector>

namespace Mln {

/// Those that decide what the sources mean: -D, -U, -I and -std=. Others, such as -march, are for one kind of code.
inline std::vector<std::string> portable_flags(const std::vector<std::string>& flags) {
    std::vector<std::string> portable;
    bool is_value = false;
    for (const std::string& flag : flags) {
        const std::string start = flag.substr(0, 2);
        const bool takes_value = start == "-D" || start == "-U" || start == "-I";
        if (is_value || takes_value || flag.starts_with("-std=")) portable.push_back(flag);
        is_value = !is_value && takes_value && flag == start;
    }
    return portable;
}

}  // namespace Mln
