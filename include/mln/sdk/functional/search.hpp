// Scans, and operations that pick elements by their values. Positions are i64.
//
// Where the data decides how many there are, a result has room for the most, and `count` says how many are valid.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct CumSum {
    static Tensor build(Operations& operations, const Tensor& input, int64_t axis);
};

struct CumProd {
    static Tensor build(Operations& operations, const Tensor& input, int64_t axis);
};

struct LogCumSumExp {
    static Tensor build(Operations& operations, const Tensor& input, int64_t axis);
};

/// Of the matrices in the last two axes.
struct Determinant {
    static Tensor build(Operations& operations, const Tensor& input);
};

/// In order, with ties going to the lower position.
struct TopK {
    struct Result {
        Tensor values, indices;
    };
    static Result build(Operations& operations, const Tensor& input, const Extent& k, int64_t axis = -1,
                        bool largest = true);
};

/// Stable.
struct Sort {
    static TopK::Result build(Operations& operations, const Tensor& input, int64_t axis = -1, bool descending = false);
};

struct NonZero {
    struct Result {
        Tensor indices;  ///< A row of subscripts for each element that is not zero, and then rows of zeros.
        Tensor count;
    };
    static Result build(Operations& operations, const Tensor& input);
};

/// The distinct rows along the first axis, in ascending order.
struct Unique {
    struct Result {
        Tensor values;
        Tensor inverse;      ///< Each row's place among the values.
        Tensor appearances;  ///< Of each value.
        Tensor count;
    };
    static Result build(Operations& operations, const Tensor& input);
};

/// Keeps each box that no kept box of a higher score overlaps by more than the threshold. Boxes are [..., count, 4].
struct NonMaxSuppression {
    struct Result {
        Tensor indices;  ///< By falling score, and then zeros.
        Tensor count;
    };
    static Result build(Operations& operations, const Tensor& boxes, const Tensor& scores, double iou_threshold,
                        const Extent& most);
};

}  // namespace Mln::Sdk::Functional
