// Reads a PNG file with libpng.
#include <png.h>

#include <csetjmp>
#include <cstdio>
#include <new>
#include <stdexcept>
#include <string>

#include "picture.hpp"

namespace {

class Decoder {
public:
    explicit Decoder(std::string_view file) : rest_(file) {
        png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, give_up, [](png_structp, const char*) {});
        info = png_create_info_struct(png);
        png_set_read_fn(png, this, read);
    }
    Decoder(const Decoder&) = delete;
    Decoder& operator=(const Decoder&) = delete;
    ~Decoder() { png_destroy_read_struct(&png, &info, nullptr); }

    /// libpng fails by jumping out of `step`, which therefore must hold nothing that has a destructor.
    template <typename Step>
    void attempt(const Step& step) {
        if (!info) throw std::bad_alloc();
        if (setjmp(png_jmpbuf(png)) != 0) throw std::runtime_error(std::string("the PNG file is ") + complaint_);
        step();
    }

    png_structp png = nullptr;
    png_infop info = nullptr;

private:
    static void give_up(png_structp png, const char* message) {
        auto& self = *static_cast<Decoder*>(png_get_error_ptr(png));
        std::snprintf(self.complaint_, sizeof self.complaint_, "damaged: %s", message);
        png_longjmp(png, 1);
    }

    static void read(png_structp png, png_bytep into, size_t count) {
        auto& self = *static_cast<Decoder*>(png_get_io_ptr(png));
        if (count > self.rest_.size()) png_longjmp(png, 1);
        self.rest_.remove_prefix(self.rest_.copy(reinterpret_cast<char*>(into), count));
    }

    std::string_view rest_;
    char complaint_[256] = "truncated";
};

/// Asks for 8-bit RGB, with alpha if the file has any. Returns the number of passes over the rows.
int read_header(png_structp png, png_infop info) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Picture has its own limit.
    png_read_info(png, info);
    png_set_expand(png);
    png_set_scale_16(png);
    png_set_gray_to_rgb(png);
    return png_set_interlace_handling(png);
}

bool has_alpha(png_structp png, png_infop info) {
    return (png_get_color_type(png, info) & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png, info, PNG_INFO_tRNS) != 0;
}

void lay_on_white(uint8_t* pixel, ptrdiff_t count) {
    for (; count > 0; --count, pixel += 4)
        for (int channel = 0; channel < 3; ++channel)
            pixel[channel] = 255 - ((255 - pixel[channel]) * pixel[3] + 127) / 255;
}

std::string_view exif_of(png_structp png, png_infop info) {
    png_uint_32 size = 0;
    png_bytep data = nullptr;
    png_get_eXIf_1(png, info, &size, &data);
    return {reinterpret_cast<const char*>(data), size};
}

}  // namespace

Picture decode_png(std::string_view file, const Check& check) {
    Decoder decoder(file);
    png_structp png = decoder.png;
    png_infop info = decoder.info;
    int passes = 0;
    decoder.attempt([&] { passes = read_header(png, info); });

    Picture picture(png_get_image_width(png, info), png_get_image_height(png, info), has_alpha(png, info) ? 4 : 3);
    decoder.attempt([&] {
        png_read_update_info(png, info);
        if (png_get_channels(png, info) != picture.x_stride) png_error(png, "its transparency makes no sense");
    });
    for (ptrdiff_t row = 0; row < passes * picture.height; ++row) {
        check();
        decoder.attempt([&] { png_read_row(png, picture.at(0, row % picture.height), nullptr); });
    }
    decoder.attempt([&] { png_read_end(png, info); });
    if (picture.x_stride == 4) lay_on_white(picture.first, picture.width * picture.height);
    set_upright(picture, exif_of(png, info));
    return picture;
}
