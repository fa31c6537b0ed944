// Where data lives and code runs.
#pragma once

#include <string_view>

namespace Mln {

enum class Device { Local, Cuda };

constexpr std::string_view name_of(Device device) {
    return device == Device::Local ? "local" : "cuda";
}

}  // namespace Mln
