// Chooses the codes of a tensor from the values that it takes in the samples. Its memory does not grow with those.
#pragma once

#include <mln/runtime/tensor.hpp>

#include <random>

namespace Mln {

/// real = scale * (code - zero_point)
struct Coding {
    std::vector<double> scales;  ///< One, or one for each channel.
    int64_t zero_point = 0;
};

/// Picks a few thousand of `rows` rows, at random but always the same. More would cost time and tell little.
class RowPicker {
public:
    static constexpr size_t enough = 4096;

    explicit RowPicker(size_t rows = 1) : rows_(rows) {}

    bool picks_next() { return random_() % rows_ < 2 * enough; }

private:
    size_t rows_;
    std::mt19937_64 random_{rows_};
};

/// It sees all samples twice: in `add_extremes` before `propose`, and in `add_errors` after it. Tensors are f32.
class Statistics {
public:
    /// The channels are the tensors' last axis, or 1 to treat all values alike.
    Statistics(size_t channels, DType codes) : channels_(channels), codes_(codes) {}

    /// Says whether all values are finite.
    bool add_extremes(const Runtime::Tensor& tensor);
    /// Sets the zero point, and the scales that each channel may take. There must be rows.
    void propose();
    void add_errors(const Runtime::Tensor& tensor);

    /// A row has one value of each channel.
    size_t rows() const { return rows_; }
    std::vector<double> means() const;
    Coding coding() const;

private:
    struct Candidate {
        double scale = 0, squared_error = 0;
    };
    struct Channel {
        float least = 0, most = 0;
        double sum = 0;
        std::vector<Candidate> candidates;
    };

    bool is_rectified() const;
    double headroom() const;
    std::vector<double> gains() const;

    std::vector<Channel> channels_;
    DType codes_;
    size_t rows_ = 0;
    int64_t zero_point_ = 0;
    RowPicker picker_;
};

}  // namespace Mln
