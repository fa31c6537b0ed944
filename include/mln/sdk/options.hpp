// Settings that several operations and modules share.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace Mln::Sdk {

/// One number for both axes of an image, or {height, width}.
struct Size2D {
    Size2D(int64_t both) : height(both), width(both) {}
    Size2D(int64_t rows, int64_t columns) : height(rows), width(columns) {}

    int64_t height, width;
};

struct ConvolutionOptions {
    Size2D stride = 1;
    Size2D padding = 0;
    Size2D dilation = 1;
};

struct PoolOptions {
    Size2D kernel;
    std::optional<Size2D> stride = {};  ///< The kernel's size, unless given.
    Size2D padding = 0;
    bool count_padding = true;  ///< Whether an average counts the padding's zeros.
    bool ceil_mode = false;     ///< Whether a last window may overhang.
};

/// One number for all spatial axes, or a list with one for each.
struct AxisSizes {
    AxisSizes(int64_t all) : values{all} {}
    AxisSizes(std::initializer_list<int64_t> each) : values(each) {}

    /// Throws unless it suits that many axes.
    std::vector<int64_t> for_axes(size_t count) const;

    std::vector<int64_t> values;
};

struct ReductionOptions {
    std::vector<int64_t> axes = {};  ///< None means all.
    bool keep_dims = false;
};

struct GeluOptions {
    bool approximate = false;  ///< With tanh in place of erf.
};

}  // namespace Mln::Sdk
