// Text for a terminal. A name in a model file may hold anything, and must not be able to steer it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace Mln {

/// With \xHH for each byte of a control character, and for what is not UTF-8. Line ends and tabs stay.
std::string printable(std::string_view text);
/// The same, with those two escaped as well.
std::string printable_line(std::string_view text);

/// The bytes at the end of the text that start a character, and need more to complete it.
size_t unfinished_length(std::string_view text);

using Row = std::vector<std::string>;

/// A line for each row, indented, with the cells made printable and lined up.
std::string as_columns(const std::vector<Row>& rows);

/// As in "12.3 MB".
std::string bytes_text(int64_t bytes);

/// As in "1 sample" and "3 samples".
std::string count_of(size_t count, std::string_view noun);

}  // namespace Mln
