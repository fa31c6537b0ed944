// The sizes at which a model with open dimensions is tried.
#pragma once

#include "driver/inputs.hpp"

namespace Mln {

class SampleSizes {
public:
    /// `entry` is of the plain build, whose cost limits the sizes.
    SampleSizes(std::span<const Dimension> dimensions, const Metadata::Entrypoint& entry);

    // Each is moved to the nearest that the model's own checks accept, if one is near.

    DimensionValues smallest() const;
    /// The bounds, or as far towards them as the plain build runs in seconds.
    DimensionValues largest() const;
    DimensionValues between(Random& random) const;

private:
    DimensionValues within_reach(int64_t steps) const;
    DimensionValues mended(DimensionValues values) const;
    int64_t count_broken_checks(const DimensionValues& values) const;
    double cost_of(const DimensionValues& values) const;

    std::span<const Dimension> dimensions_;
    const Metadata::Entrypoint& entry_;
    std::vector<Index> checks_;  ///< Each must be 0.
};

}  // namespace Mln
