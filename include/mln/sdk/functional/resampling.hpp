// Operations that change an image's height and width.
#pragma once

#include <mln/sdk/operations.hpp>
#include <mln/sdk/options.hpp>

namespace Mln::Sdk::Functional {

enum class InterpolationMode { Nearest, Bilinear };

struct InterpolateOptions {
    Shape size = {};  ///< The result's {height, width}, unless there is a scale.
    std::optional<Size2D> scale = {};
    InterpolationMode mode = InterpolationMode::Nearest;
    bool align_corners = false;
};

struct Interpolate {
    using Options = InterpolateOptions;
    static Tensor build(Operations& operations, const Tensor& input, const Options& options);
};

/// Spreads each factor * factor channels over a square of pixels.
struct PixelShuffle {
    static Tensor build(Operations& operations, const Tensor& input, int64_t factor);
};

struct PixelUnshuffle {
    static Tensor build(Operations& operations, const Tensor& input, int64_t factor);
};

/// Makes a batch of the images that each position within a block forms, one after another.
struct SpaceToBatch {
    using Options = Size2D;
    static Tensor build(Operations& operations, const Tensor& input, const Options& block);
};

struct BatchToSpace {
    using Options = Size2D;
    static Tensor build(Operations& operations, const Tensor& input, const Options& block);
};

}  // namespace Mln::Sdk::Functional
