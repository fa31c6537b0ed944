// What a build for a microcontroller leaves out, and what it cannot do.
#pragma once

#include "artifact/metadata.hpp"

namespace Mln {

/// Whether a graph pass buys speed with memory or code, or with instructions that a microcontroller lacks.
bool is_skipped_on_microcontrollers(std::string_view pass);

/// Throws Error if a buffer, at the dimensions' bounds, is too large for 32-bit addresses.
void require_32_bit_sizes(const Metadata& metadata);

}  // namespace Mln
