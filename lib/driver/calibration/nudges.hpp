// Rounds weights so that their errors cancel on inputs like the samples, where rounding each to the nearest code would
// let them add up. This is the method of GPTQ.
#pragma once

#include <array>

#include "driver/calibration/statistics.hpp"

namespace Mln {

/// Which inputs the weights of one output channel multiply. Those of a matrix are a single tap.
struct Footprint {
    int64_t channels = 1;
    std::array<int64_t, 2> taps{1, 1}, dilations{1, 1};

    size_t terms() const { return static_cast<size_t>(taps[0] * taps[1] * channels); }
};

/// How the inputs under a footprint vary together. The bias makes up for their means.
class Covariance {
public:
    /// The statistics have seen the extremes of the tensors that `add` will get.
    Covariance(const Footprint& footprint, const Statistics& statistics);

    /// It is NHWC, unless there is a single tap.
    void add(const Runtime::Tensor& tensor);

    /// The parameter of QuantizeProducts, for i8 codes of these weights and an input with these scales.
    std::string nudges(std::span<const float> weights, std::span<const double> scales) const;

private:
    std::vector<float> patch_around(const Runtime::Tensor& tensor, int64_t row) const;

    Footprint footprint_;
    std::vector<double> means_;
    RowPicker picker_;
    std::vector<float> sums_;  ///< Of the products of two terms: the lower triangle of a square.
};

}  // namespace Mln
