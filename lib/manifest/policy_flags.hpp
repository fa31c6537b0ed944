// --dtype, --device and --format. Each replaces one field of every policy, and reaches what no policy covers too.
#pragma once

#include "manifest/policy.hpp"

namespace Mln {

/// None leaves the model its own types.
void set_dtype(std::vector<PolicyRule>& rules, std::optional<DType> dtype);
void set_device(std::vector<PolicyRule>& rules, Device device);
/// That of the weights. Those that are volatile stay so.
void set_format(std::vector<PolicyRule>& rules, const std::string& format);

}  // namespace Mln
