// A camera stores its sensor's rows, and notes in the EXIF data which way up it was held.
#include <utility>

#include "picture.hpp"

namespace {

/// 1 is upright. The data is a header that points to a count of fields, each a tag, a type, a count and a value.
uint32_t orientation_in(std::string_view exif) {
    const bool big_endian = exif.starts_with("MM");
    const auto number = [&](size_t offset, size_t bytes) {
        uint32_t value = 0;
        if (offset + bytes > exif.size()) return value;
        for (size_t i = 0; i < bytes; ++i)
            value = value << 8 | static_cast<uint8_t>(exif[offset + (big_endian ? i : bytes - 1 - i)]);
        return value;
    };
    constexpr uint32_t orientation_tag = 0x112, four_byte_type = 4;
    const size_t list = number(4, 4), count = number(list, 2);
    for (size_t index = 0; index < count; ++index) {
        const size_t field = list + 2 + 12 * index;
        if (number(field, 2) == orientation_tag)
            return number(field + 8, number(field + 2, 2) == four_byte_type ? 4 : 2);
    }
    return 1;
}

}  // namespace

void set_upright(Picture& picture, std::string_view exif) {
    const uint32_t orientation = orientation_in(exif);
    if (orientation < 2 || orientation > 8) return;
    if (orientation >= 5) {
        std::swap(picture.width, picture.height);
        std::swap(picture.x_stride, picture.y_stride);
    }
    // 1 to 4, and 5 to 8 once transposed, have the first pixel at top left, top right, bottom right and bottom left.
    const uint32_t corner = (orientation - 1) % 4;
    const bool right = corner == 1 || corner == 2, bottom = corner >= 2;
    picture.first = picture.at(right ? picture.width - 1 : 0, bottom ? picture.height - 1 : 0);
    if (right) picture.x_stride = -picture.x_stride;
    if (bottom) picture.y_stride = -picture.y_stride;
}
