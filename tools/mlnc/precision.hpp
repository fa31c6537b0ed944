// What `mlnc verify` prints about the errors against f32.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "driver/verify/module_errors.hpp"

namespace Mln {

std::string precision_text(const Precision& precision);
nlohmann::ordered_json precision_json(const Precision& precision);
nlohmann::ordered_json top1_json(const Top1& top1);

}  // namespace Mln
