// Reading and writing at positions that are data. One that is out of range fails the call.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

/// One element for each index, as torch.gather.
struct TakeAlong {
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& indices, int64_t axis);
};

/// The last axis of the indices holds subscripts for the input's first axes.
struct GatherND {
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& indices);
};

/// In i64. An index that is no class gives zeros.
struct OneHot {
    static Tensor build(Operations& operations, const Tensor& indices, const Extent& classes);
};

/// Reverses the start of each sequence, as far as its length says.
struct ReverseSequence {
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& lengths, int64_t axis = 1,
                        int64_t batch_axis = 0);
};

/// A copy with `update` at `begins`, a vector with an entry for each axis. They are clamped so that it fits.
struct UpdateSlice {
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& update, const Tensor& begins);
};

/// How an update is combined with what is there. Updates land in order.
enum class ScatterMode { Replace, Add, Multiply, Minimum, Maximum };

/// The reverse of TakeAlong, as torch.scatter. Indices and updates have one shape.
struct Scatter {
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& indices, const Tensor& updates,
                        int64_t axis, ScatterMode mode = ScatterMode::Replace);
};

/// The reverse of GatherND.
struct ScatterND {
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& indices, const Tensor& updates,
                        ScatterMode mode = ScatterMode::Replace);
};

/// For each of `count` segments, the sum of the rows that name it.
struct SegmentSum {
    static Tensor build(Operations& operations, const Tensor& rows, const Tensor& segments, const Extent& count);
};

/// Zeros, but for the values at their row-major positions.
struct Densify {
    using Options = Shape;
    static Tensor build(Operations& operations, const Tensor& values, const Tensor& positions, const Shape& shape);
};

}  // namespace Mln::Sdk::Functional
