// Tensors that are made of extents and numbers, or by repeating a smaller one.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

/// A scalar that holds what the extent is when the model runs.
struct ExtentValue {
    static Tensor build(Operations& operations, const Extent& extent, DType dtype = DType::Int64);
};

/// start, start + step and so on before `end`, in i64, as torch.arange.
struct Range {
    static Tensor build(Operations& operations, const Extent& end);
    static Tensor build(Operations& operations, const Extent& start, const Extent& end, int64_t step = 1);
};

/// Copies of a scalar tensor, or of a number as f32.
struct Full {
    using Options = Shape;
    static Tensor build(Operations& operations, const Operand& value, const Shape& shape);
};

struct ZerosLike {
    static Tensor build(Operations& operations, const Tensor& x);
};

/// Broadcasts to a shape, in which -1 keeps an extent.
struct Expand {
    using Options = Shape;
    static Tensor build(Operations& operations, const Tensor& input, const Shape& shape);
};

/// Repeats the last axes.
struct Tile {
    using Options = Shape;
    static Tensor build(Operations& operations, const Tensor& input, const Shape& repeats);
};

/// Matrices of zeros with the last axis as their diagonal.
struct DiagEmbed {
    static Tensor build(Operations& operations, const Tensor& diagonal);
};

/// The matrices in the last two axes, with another diagonal.
struct DiagonalScatter {
    static Tensor build(Operations& operations, const Tensor& input, const Tensor& diagonal);
};

/// The matrices in the last two axes, with zeros above a diagonal. Diagonal 1 is just above the main one.
struct Tril {
    static Tensor build(Operations& operations, const Tensor& input, int64_t diagonal = 0);
};

/// The same with zeros below it.
struct Triu {
    static Tensor build(Operations& operations, const Tensor& input, int64_t diagonal = 0);
};

}  // namespace Mln::Sdk::Functional
