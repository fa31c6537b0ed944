// The part of the ustar and pax formats that artifacts use: regular files with no owner and no date.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace Mln::Tar {

/// A header is one block, a member's data is padded to whole blocks, and two blocks of zeros end the archive.
constexpr size_t block_bytes = 512;
constexpr size_t end_bytes = 2 * block_bytes;
/// A header keeps this much of a name.
constexpr size_t name_bytes = 100;

constexpr uint64_t padded(uint64_t bytes) {
    return (bytes + block_bytes - 1) / block_bytes * block_bytes;
}

struct Header {
    std::string name;
    uint64_t size = 0;

    bool operator==(const Header&) const = default;
};

std::string encode(const Header& header);
/// The blocks that go before a header to give a name that it cannot hold; none for any other name.
std::string long_name(std::string_view name);
/// Nothing, unless `block` is a whole header with the right checksum.
std::optional<Header> decode(std::string_view block);

}  // namespace Mln::Tar
