// How `mlnc cost` writes a count in JSON.
#pragma once

#include "json.hpp"

namespace Mln::Cost {

/// An integer, unless 64 bits cannot hold it.
inline Json json_of_count(long double count) {
    return count < 0x1p63L ? Json(static_cast<int64_t>(count)) : Json(static_cast<double>(count));
}

}  // namespace Mln::Cost
