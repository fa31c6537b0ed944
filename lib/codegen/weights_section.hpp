// Putting the weights into an object, so that they never pass through LLVM.
#pragma once

#include <cstdint>
#include <string>

namespace Mln {

/// Where the code expects the weights.
inline constexpr const char* weights_section = ".rodata.mln_weights";
/// The same on x86-64 for weights so large that they would push a program's other parts out of the reach of 32-bit
/// offsets. Linkers put such a section at one end of the program.
inline constexpr const char* far_weights_section = ".lrodata.mln_weights";
inline constexpr int64_t most_near_weight_bytes = int64_t{1} << 30;

/// The start of an object file, which is whole once that many bytes of weights follow it.
std::string object_before_weights(std::string object, int64_t weight_bytes);

}  // namespace Mln
