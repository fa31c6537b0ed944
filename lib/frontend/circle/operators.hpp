// The operators of TFLite and Circle that can be imported.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace Mln::Circle {

struct Rule;

/// Null if there is none.
const Rule* find_rule(const std::string& name);

/// Each operator's name, and what it refuses, in the order of the names.
std::vector<std::pair<std::string, std::string>> operator_table();

}  // namespace Mln::Circle
