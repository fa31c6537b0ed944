// The CPU strategy for products with an interleaved constant matrix: one that a codec has encoded, or that several
// kernels read.
#pragma once

#include "loop/transformations/dot_products.hpp"
#include "schedule/cpu_strategy.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// The layouts in which a stage would read its constant matrices best, if it is a product with such.
std::vector<InterleaveConstant> interleavings(const Schedule& s, ElementId stage, const CpuTraits& cpu);

/// Whether the stage is a product that this strategy should have: it decodes its matrix, or finds it interleaved.
bool is_interleaved_product(const Schedule& s, ElementId stage, const CpuTraits& cpu);

/// It may add stages before this one, and cut it into several. Gives the maps that are left around the tiles of each.
std::vector<Loops> schedule_interleaved_product(Schedule& s, ElementId stage, const CpuTraits& cpu);

}  // namespace Mln
