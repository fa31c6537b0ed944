// Rewrites wasm2c's output so that it can be interrupted, cannot overflow its stack, and has no global to write.
#pragma once

#include <string>
#include <string_view>

namespace Mln {

/// The result uses the macros of embedder.c. It relies on how wasm2c 1.0.32 lays out its lines.
std::string add_metering(std::string_view source);

}  // namespace Mln
