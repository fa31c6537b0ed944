// Chooses the codes of a tensor from the values that it takes in the samples. Its memory does not grow with those.
#pragma once

#include <mln/runtime/tensor.hpp>

#include <array>

namespace Mln {

/// real = scale * (code - zero_point)
struct Coding {
    std::vector<double> scales;  ///< One, or one for each channel.
    int64_t zero_point = 0;
    std::vector<double> means;  ///< Of each channel.
};

/// It sees all samples twice: first in `add_extremes`, and then in `add_to_histogram`. Tensors are f32.
class Statistics {
public:
    /// The channels are the tensors' last axis, or 1 to treat all values alike.
    explicit Statistics(size_t channels);

    bool is_empty() const { return rows_ == 0; }

    /// Says whether all values are finite.
    bool add_extremes(const Runtime::Tensor& tensor);
    void add_to_histogram(const Runtime::Tensor& tensor);

    Coding coding(DType dtype) const;

private:
    struct Channel {
        float least = 0, most = 0;
        std::array<float, 2> peaks{};  ///< The largest magnitudes in the even and in the odd samples.
        double sum = 0;
    };

    void choose_gains();
    double squared_error(double share, double steps) const;

    std::vector<Channel> channels_;
    size_t samples_ = 0, rows_ = 0;
    // The rest is about the values divided by their channels' gains.
    std::vector<double> gains_;
    double least_ = 0, most_ = 0;
    std::vector<uint64_t> histogram_;  ///< Without zeros, which always have a code.
};

}  // namespace Mln
