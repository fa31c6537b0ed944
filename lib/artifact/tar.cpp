#include "artifact/tar.hpp"

#include <fmt/core.h>

#include <charconv>

namespace Mln::Tar {
namespace {

struct Field {
    size_t offset, width;
};

constexpr Field name{0, name_bytes}, mode{100, 8}, owner{108, 8}, group{116, 8}, size{124, 12}, date{136, 12},
    checksum{148, 8}, kind{156, 1}, magic{257, 6}, version{263, 2};

/// Sizes from 8 GiB on do not fit in octal. Every tar reads them as big-endian binary after this byte.
constexpr char binary_mark = '\x80';

std::string_view get(std::string_view block, Field field) {
    return block.substr(field.offset, field.width);
}

void put(std::string& block, Field field, std::string_view text) {
    text.copy(&block[field.offset], field.width);
}

void put_number(std::string& block, Field field, uint64_t value) {
    std::string text = fmt::format("{:0{}o}", value, field.width - 1);
    if (text.size() >= field.width) {
        text.assign(field.width, '\0');
        text.front() = binary_mark;
        for (auto byte = text.rbegin(); value != 0; ++byte, value >>= 8) *byte = static_cast<char>(value & 0xFF);
    }
    put(block, field, text);
}

uint64_t get_number(std::string_view block, Field field) {
    const std::string_view text = get(block, field);
    uint64_t value = 0;
    if (text.front() == binary_mark)
        for (const unsigned char byte : text.substr(1)) value = value << 8 | byte;
    else
        std::from_chars(text.data(), text.data() + text.size(), value, 8);
    return value;
}

/// The sum of the bytes, with blanks in the checksum's own place.
uint64_t checksum_of(std::string block) {
    put(block, checksum, std::string(checksum.width, ' '));
    uint64_t sum = 0;
    for (const unsigned char byte : block) sum += byte;
    return sum;
}

constexpr std::string_view regular_file = "0", pax_records = "x";

std::string encode_as(std::string_view type, const Header& header) {
    std::string block(block_bytes, '\0');
    put(block, name, header.name);
    put_number(block, mode, 0644);
    for (const Field field : {owner, group, date}) put_number(block, field, 0);
    put_number(block, size, header.size);
    put(block, kind, type);
    put(block, magic, "ustar");
    put(block, version, "00");
    put_number(block, checksum, checksum_of(block));
    return block;
}

}  // namespace

std::string encode(const Header& header) {
    return encode_as(regular_file, header);
}

std::string long_name(std::string_view name) {
    if (name.size() <= name_bytes) return {};
    // A record starts with its own length, those digits included.
    const std::string rest = fmt::format(" path={}\n", name);
    size_t length = rest.size();
    while (length != rest.size() + std::to_string(length).size()) ++length;
    std::string record = std::to_string(length) + rest;
    record.resize(padded(length));
    return encode_as(pax_records, {"PaxHeader", length}) + record;
}

std::optional<Header> decode(std::string_view block) {
    if (block.size() != block_bytes || !get(block, magic).starts_with("ustar")) return std::nullopt;
    if (get_number(block, checksum) != checksum_of(std::string(block))) return std::nullopt;
    const std::string_view text = get(block, name);
    return Header{std::string(text.substr(0, text.find('\0'))), get_number(block, size)};
}

}  // namespace Mln::Tar
