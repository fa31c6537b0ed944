// --dtype, --device and --format. Each replaces one field of every policy, and reaches what no policy covers too.
#pragma once

#include "manifest/policy.hpp"

namespace Mln {

/// None leaves the model its own types.
void set_dtype(std::vector<PolicyRule>& rules, std::optional<DType> dtype);
void set_device(std::vector<PolicyRule>& rules, Device device);
/// That of the weights. Those that are volatile stay so.
void set_format(std::vector<PolicyRule>& rules, const std::string& format);

/// Turns another tool's name for a format, such as "Q8_0" or "float16", into ours. For suggestions only.
std::string respell_format(const std::string& typed);

}  // namespace Mln
