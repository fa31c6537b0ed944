// Runs a kernel without compiling it: for small constants, and as the meaning that transformations must keep.
#pragma once

#include "loop/kernel.hpp"

namespace Mln {

/// A buffer's memory, one Scalar to an element.
using Elements = std::vector<Scalar>;

/// `arguments` go with kernel.arguments; an output that is too small is resized. Bindings are ignored.
/// Throws Error for a subscript outside its buffer, a use of an element never written, or a failed LetIndex.
void evaluate(const Kernel& kernel, const std::map<std::string, int64_t>& dimensions, std::span<Elements> arguments);

}  // namespace Mln
