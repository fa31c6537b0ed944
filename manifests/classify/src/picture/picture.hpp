// Pictures in memory, and the steps from a file's bytes to a small upright picture. Failures throw.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

/// Throws if the work must stop.
using Check = std::function<void()>;

/// A pixel starts with a byte each of red, green and blue. Turning or mirroring a picture only changes its strides.
struct Picture {
    /// Row after row, with no values yet. Throws if it is too large.
    Picture(ptrdiff_t width, ptrdiff_t height, int pixel_bytes);

    uint8_t* at(ptrdiff_t x, ptrdiff_t y) const { return first + x * x_stride + y * y_stride; }

    ptrdiff_t width, height;
    ptrdiff_t x_stride, y_stride;
    std::unique_ptr<uint8_t[]> storage;
    uint8_t* first;
};

/// The picture as a viewer shows it: upright, and on white where it is transparent.
Picture decode(std::string_view file, const Check& check);
Picture decode_jpeg(std::string_view file, const Check& check);
Picture decode_png(std::string_view file, const Check& check);

/// Turns and mirrors it as the EXIF data says, which starts at its TIFF header. Data that makes no sense is ignored.
void set_upright(Picture& picture, std::string_view exif);

/// Scales the shorter side to `scaled`, and gives the square of `side` pixels at the centre.
Picture scale_and_crop(const Picture& picture, int scaled, int side);
