// Further operations that only choose, reorder or surround elements.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

/// Merges the axes from `first` to `last`.
struct Flatten {
    static Tensor build(Operations& operations, const Tensor& input, int64_t first = 0, int64_t last = -1);
};

/// Drops an axis, or every axis, if its extent is 1 when the model is built.
struct Squeeze {
    static Tensor build(Operations& operations, const Tensor& input, std::optional<int64_t> axis = {});
};

struct Unsqueeze {
    static Tensor build(Operations& operations, const Tensor& input, int64_t axis);
};

struct Flip {
    using Options = std::vector<int64_t>;
    static Tensor build(Operations& operations, const Tensor& input, const Options& axes);
};

/// `count` elements of an axis: those at start, start + step and so on. The step may be negative.
struct StridedSlice {
    static Tensor build(Operations& operations, const Tensor& input, int64_t axis, const Extent& start,
                        const Extent& count, int64_t step);
};

/// The windows along an axis. Their elements lie along a new last axis.
struct Unfold {
    static Tensor build(Operations& operations, const Tensor& input, int64_t axis, int64_t size, int64_t step);
};

enum class PaddingMode { Constant, Reflect, Replicate, Circular };

struct PadOptions {
    Shape sides;  ///< Before and after the last axis, then the axis before that, and so on. A negative number crops.
    PaddingMode mode = PaddingMode::Constant;
    double value = 0;
};

struct Pad {
    using Options = PadOptions;
    static Tensor build(Operations& operations, const Tensor& input, const Options& options);
};

}  // namespace Mln::Sdk::Functional
