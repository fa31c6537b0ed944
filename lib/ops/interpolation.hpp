// Winograd's minimal filtering along one axis. The inputs and the taps are transformed, multiplied point by point, and
// transformed back, so that m outputs of r taps take m + r - 1 products.
#pragma once

#include "graph/lowering.hpp"

namespace Mln {

class Interpolation {
public:
    /// Beyond this, f32 loses too many digits.
    static constexpr int64_t most_points = 8;

    Interpolation(int64_t outputs, int64_t taps);

    /// What a tap adds to the transformed filter at a point.
    double share(int64_t point, int64_t tap) const;
    /// Turns as many neighbouring inputs as there are points into the value at each point.
    std::vector<Expr> to_points(KernelBuilder& kernel, std::span<const Expr> inputs) const;
    /// Turns the product at each point into the outputs.
    std::vector<Expr> from_points(KernelBuilder& kernel, std::span<const Expr> products) const;

private:
    bool has_zero() const { return finite_.size() % 2 == 1; }

    int64_t outputs_, taps_;
    /// Pairs of p and -p, which share most of their arithmetic, and then perhaps 0. The last point is infinity.
    std::vector<double> finite_;
};

}  // namespace Mln
