// The CPU strategy for stages that reduce into many neighbouring results at once: matrix products, convolutions, pools.
#pragma once

#include "schedule/cpu_strategy.hpp"
#include "schedule/schedule.hpp"

namespace Mln {

/// map batch, rows, column { sum = 0; reduce { sum += left[rows, ...] * right[..., column] }; epilogue }
struct Contraction {
    Loops batch;
    Loops rows;  ///< The maps that `right` does not depend on, so that each element of it serves them all.
    ElementId column = no_loop;
    Loops reduction;
    /// Inside `reduction`, the terms that one dot-product instruction adds up, if the tile is to use them.
    ElementId members = no_loop;
    ElementId step = 0;
    DType dtype = DType::Float32;

    std::vector<std::string> left;
    std::vector<std::string> packed_right;  ///< Constants, which are laid out at build time.
    std::vector<std::string> copied_right;  ///< Operands that are not compact, and are read often enough to copy.
};

/// Whether a factor is worked out where it is used. A mere load, or a cast of one, is not.
bool is_decoded(const Expr& factor);

/// Where groups of neighbouring columns share their left operand, as in a grouped convolution, makes the groups a map
/// of their own, so that each is an ordinary contraction. Gives the stage, which may be that map.
ElementId split_groups(Schedule& s, ElementId stage);

/// Nothing if the stage has another form. It leaves open how the right operands are read.
std::optional<Contraction> match_contraction_loops(const Schedule& s, ElementId stage);
/// The reads in the reduction that follow the column.
std::vector<Occurrence> right_reads(const Schedule& s, const Contraction& c);

/// Nothing if the stage has another form, or if its columns cannot be read as vectors.
std::optional<Contraction> match_contraction(const Schedule& s, ElementId stage);

/// `reuse` is a loop around the stage that is not worth repeating copies for, if there is one. Without it, the stage
/// is on its own and is cut into blocks for the cache and for threads. Gives the maps that are left around the tiles.
Loops schedule_contraction(Schedule& s, const Contraction& c, const CpuTraits& cpu, std::optional<ElementId> reuse);

}  // namespace Mln
