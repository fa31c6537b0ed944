// Runs compiled kernels on the evaluator's data, in memory that shows any access outside it.
#pragma once

#include "driver/loaded_kernels.hpp"
#include "loop/transformations/meaning.hpp"

namespace Mln {

/// This machine, and the older CPUs of its architecture that have other vector instructions.
std::vector<Target> runnable_targets();

/// What the bits of an f16 or a bf16 mean.
double value_of_half(DType dtype, uint16_t bits);

/// To memory and back, without the compiler's own conversions. Reading keeps the number of elements.
void write_elements(const Elements& elements, DType dtype, void* memory);
void read_elements(Elements& elements, DType dtype, const void* memory);

struct Case {
    Kernel kernel;
    /// If empty, the kernel gets random arguments at awkward sizes. Otherwise it has no dimensions.
    Data arguments;
};

/// Expects each kernel's code for each target to compute what the evaluator does, alone and on threads.
void expect_compiled_as_evaluated(const std::vector<Case>& cases, double tolerance = 0,
                                  const std::vector<Target>& targets = runnable_targets());

}  // namespace Mln
