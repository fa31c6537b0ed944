// Reads a JPEG file with libjpeg.
#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <span>
#include <stdexcept>
#include <string>

#include "picture.hpp"

// They need <cstdio> before them, and this order.
#include <jpeglib.h>

#include <jerror.h>

namespace {

/// Encoders make about ten. Each costs a pass over the picture, and next to no bytes.
constexpr int most_scans = 500;

class Decoder : public jpeg_decompress_struct {
public:
    Decoder() : jpeg_decompress_struct{} {
        err = jpeg_std_error(&errors_);
        errors_.error_exit = give_up;
        errors_.emit_message = warn;
        monitor_.progress_monitor = count_scans;
        client_data = this;
        attempt([&] { jpeg_create_decompress(this); });
        progress = &monitor_;
    }
    Decoder(const Decoder&) = delete;
    Decoder& operator=(const Decoder&) = delete;
    ~Decoder() { jpeg_destroy_decompress(this); }

    /// libjpeg fails by jumping out of `step`, which therefore must hold nothing that has a destructor.
    template <typename Step>
    void attempt(const Step& step) {
        if (setjmp(failure_) != 0) throw std::runtime_error(complaint());
        step();
    }

private:
    static Decoder& self(j_common_ptr common) { return *static_cast<Decoder*>(common->client_data); }

    static void give_up(j_common_ptr common) { std::longjmp(self(common).failure_, 1); }

    static void count_scans(j_common_ptr common) {
        if (self(common).input_scan_number > most_scans) give_up(common);
    }

    /// After a mere warning, libjpeg makes up the pixels that it lacks.
    static void warn(j_common_ptr common, int level) {
        if (level < 0 && !self(common).is_harmless()) give_up(common);
    }

    /// Cameras write such files, and all their pixels are there.
    bool is_harmless() const {
        const int code = errors_.msg_code;
        if (code != JWRN_EXTRANEOUS_DATA)
            return code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
        // Padding is short or blank. Anything else is the rest of a scan that damage brought to an early end.
        const int count = errors_.msg_parm.i[0];
        const std::span skipped(src->next_input_byte - count, count);
        return input_scan_number == 0 || count - std::ranges::count(skipped, 0) <= 16;
    }

    std::string complaint() {
        if (input_scan_number > most_scans) return "the JPEG file has over " + std::to_string(most_scans) + " scans";
        if (errors_.msg_code == JWRN_JPEG_EOF) return "the JPEG file is truncated";
        char message[JMSG_LENGTH_MAX];
        errors_.format_message(reinterpret_cast<j_common_ptr>(this), message);
        return std::string("the JPEG file is damaged, or of a kind that libjpeg does not read: ") + message;
    }

    jpeg_error_mgr errors_{};
    jpeg_progress_mgr monitor_{};
    std::jmp_buf failure_{};
};

std::string exif_of(const Decoder& decoder) {
    constexpr std::string_view prefix("Exif\0\0", 6);
    for (const jpeg_marker_struct* marker = decoder.marker_list; marker; marker = marker->next) {
        const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
        if (data.starts_with(prefix)) return std::string(data.substr(prefix.size()));
    }
    return {};
}

/// Files hold CMYK as Adobe's programs write it, where 255 is no ink.
void inks_to_light(uint8_t* pixel, ptrdiff_t count) {
    for (; count > 0; --count, pixel += 4)
        for (int channel = 0; channel < 3; ++channel) pixel[channel] = (pixel[channel] * pixel[3] + 127) / 255;
}

}  // namespace

Picture decode_jpeg(std::string_view file, const Check& check) {
    Decoder decoder;
    decoder.attempt([&] {
        jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(file.data()), file.size());
        jpeg_save_markers(&decoder, JPEG_APP0 + 1, 0xffff);
        jpeg_read_header(&decoder, TRUE);
    });
    const std::string exif = exif_of(decoder);
    const bool inks = decoder.out_color_space == JCS_CMYK;
    if (!inks) decoder.out_color_space = JCS_RGB;

    Picture picture(decoder.image_width, decoder.image_height, inks ? 4 : 3);
    decoder.attempt([&] { jpeg_start_decompress(&decoder); });
    for (ptrdiff_t y = 0; y < picture.height; ++y) {
        check();
        uint8_t* row = picture.at(0, y);
        decoder.attempt([&] { jpeg_read_scanlines(&decoder, &row, 1); });
        if (inks) inks_to_light(row, picture.width);
    }
    decoder.attempt([&] { jpeg_finish_decompress(&decoder); });
    set_upright(picture, exif);
    return picture;
}
