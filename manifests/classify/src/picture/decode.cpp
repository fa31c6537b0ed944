// Tells a file's format by its first bytes, and bounds a picture's size.
#include <stdexcept>
#include <string>

#include "picture.hpp"

namespace {

using namespace std::string_view_literals;

/// A phone's camera makes up to 200 million.
constexpr ptrdiff_t most_pixels = 250'000'000;

struct Signature {
    size_t offset;
    std::string_view bytes;
    const char* format;
};

constexpr Signature other_formats[] = {
    {0, "GIF8", "GIF"},         {8, "WEBP", "WebP"},      {0, "II*\0"sv, "TIFF"},
    {0, "MM\0*"sv, "TIFF"},     {4, "ftypavi", "AVIF"},   {4, "ftyphei", "HEIC"},
    {4, "ftypmif1", "HEIF"},    {4, "jP  ", "JPEG 2000"}, {0, "\xff\x4f\xff\x51", "JPEG 2000"},
    {0, "\xff\x0a", "JPEG XL"}, {4, "JXL ", "JPEG XL"},   {0, "8BPS", "Photoshop"},
    {0, "%PDF", "PDF"},         {0, "<svg", "SVG"},       {0, "<?xml", "SVG or other XML"},
    {0, "BM", "BMP"},
};

}  // namespace

Picture::Picture(ptrdiff_t width, ptrdiff_t height, int pixel_bytes)
    : width(width), height(height), x_stride(pixel_bytes), y_stride(width * pixel_bytes) {
    if (width * height > most_pixels)
        throw std::runtime_error("the picture has " + std::to_string(width) + " x " + std::to_string(height) +
                                 " pixels, and the limit is " + std::to_string(most_pixels / 1'000'000) +
                                 " million; scale it down");
    storage = std::make_unique_for_overwrite<uint8_t[]>(height * y_stride);
    first = storage.get();
}

Picture decode(std::string_view file, const Check& check) {
    if (file.starts_with("\xff\xd8")) return decode_jpeg(file, check);
    if (file.starts_with("\x89PNG")) return decode_png(file, check);
    if (file.empty()) throw std::runtime_error("the input is empty; give the bytes of a JPEG or PNG file");
    for (const auto& [offset, bytes, format] : other_formats)
        if (file.size() > offset && file.substr(offset).starts_with(bytes))
            throw std::runtime_error(std::string("the file's format is ") + format + "; convert it to JPEG or PNG");
    throw std::runtime_error("the input is not the bytes of a JPEG or PNG file");
}
