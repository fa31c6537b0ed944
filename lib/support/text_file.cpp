#include "support/text_file.hpp"

#include "support/diagnostic.hpp"
#include "support/limits.hpp"

namespace Mln {

std::string read_text(const Path& path) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    constexpr size_t long_text = size_t{1} << 26;
    const auto check = [&](size_t size) { Limits::text_bytes.check(size, "{} is too large", path.string()); };
    if (std::error_code error; std::filesystem::is_regular_file(path, error)) check(std::filesystem::file_size(path));
    std::string text;
    read_pieces(path, [&](std::string_view piece) {
        check(text.size() + piece.size());  // A pipe has no size.
        // Pages that are not written cost nothing, whereas each doubling would copy the text into new ones.
        if (text.size() > long_text) text.reserve(Limits::text_bytes.most);
        text += piece;
    });
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
        throw Error(Diagnostic{path.string() + " is saved as UTF-16", {}, {"save it as UTF-8"}});
    if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
    return text;
}

}  // namespace Mln
