// How `mlnc cost` writes JSON.
#pragma once

#include <nlohmann/json.hpp>

namespace Mln::Cost {

using Json = nlohmann::ordered_json;

/// An integer, unless 64 bits cannot hold it.
inline Json json_of_count(long double count) {
    return count < 0x1p63L ? Json(static_cast<int64_t>(count)) : Json(static_cast<double>(count));
}

inline std::string dumped(const Json& json) {
    return json.dump(2, ' ', true, Json::error_handler_t::replace);
}

}  // namespace Mln::Cost
