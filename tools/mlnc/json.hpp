// How the commands write their results as JSON.
#pragma once

#include <nlohmann/json.hpp>

namespace Mln {

using Json = nlohmann::ordered_json;

/// In ASCII, so that no name can steer a terminal. What is not UTF-8 is replaced.
inline std::string indented_text(const Json& json) {
    return json.dump(2, ' ', true, Json::error_handler_t::replace);
}

inline std::string one_line_text(const Json& json) {
    return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace Mln
