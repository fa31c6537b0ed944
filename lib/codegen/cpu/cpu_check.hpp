// Emits the test for a CPU's extensions.
#pragma once

#include "codegen/frame.hpp"
#include "codegen/target.hpp"

namespace Mln {

/// An i64 with a bit for each of the extensions, in their order, which is set if the CPU or its system lacks that.
llvm::Value* emit_missing_extensions(Frame& frame, Target::Architecture architecture,
                                     std::span<const std::string> extensions);

}  // namespace Mln
