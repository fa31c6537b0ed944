// Pools besides MaxPool2D and AveragePool2D. Channels come before the spatial axes.
#pragma once

#include <mln/sdk/operations.hpp>
#include <mln/sdk/options.hpp>

namespace Mln::Sdk::Functional {

struct WindowOptions {
    AxisSizes kernel;
    std::optional<AxisSizes> stride = {};  ///< The kernel's size, unless given.
    AxisSizes padding = 0;
    bool count_padding = true;  ///< Whether an average counts the padding's zeros.
    bool ceil_mode = false;     ///< Whether a last window may overhang.
};

template <size_t axes>
struct MaxPool {
    using Options = WindowOptions;
    static Tensor build(Operations& operations, const Tensor& input, const Options& options);
};
using MaxPool1D = MaxPool<1>;
using MaxPool3D = MaxPool<3>;

template <size_t axes>
struct AveragePool {
    using Options = WindowOptions;
    static Tensor build(Operations& operations, const Tensor& input, const Options& options);
};
using AveragePool1D = AveragePool<1>;
using AveragePool3D = AveragePool<3>;

/// The root of each window's sum of squares, as lp_pool2d with a power of 2.
struct L2Pool2D {
    static Tensor build(Operations& operations, const Tensor& input, Size2D kernel,
                        const std::optional<Size2D>& stride = {});
};

/// The result's height and width must divide the input's.
struct AdaptiveAveragePool2D {
    using Options = Size2D;
    static Tensor build(Operations& operations, const Tensor& input, const Options& size);
};

}  // namespace Mln::Sdk::Functional
