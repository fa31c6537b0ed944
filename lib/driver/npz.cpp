#include "driver/npz.hpp"

#include <minizip/unzip.h>
#include <zlib.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstring>
#include <memory>
#include <new>
#include <set>
#include <utility>

#include "runtime/npy.hpp"
#include "support/lexer.hpp"
#include "support/limits.hpp"

namespace Mln {
namespace {

constexpr std::string_view suffix = ".npy";

/// Stands at one member of a zip archive at a time, from the first on.
class Zip {
public:
    Zip(const Path& path, std::string_view bytes) : path_(path), bytes_(bytes) {
        if (!bytes.starts_with("PK")) reject("it is not a .npz file; write one with numpy.savez");
        zlib_filefunc64_def functions{};
        fill_fopen64_filefunc(&functions);
        functions.zopen64_file = [](void*, const void* view, int) -> void* {
            const auto& all = *static_cast<const std::string_view*>(view);
            return fmemopen(const_cast<char*>(all.data()), all.size(), "rb");
        };
        zip_.reset(unzOpen2_64(&bytes, &functions));
        if (!zip_) reject("it is truncated or damaged, or holds nothing");
    }

    /// False after the last.
    bool next() {
        const int status = unzGoToNextFile(zip_.get());
        require(status == UNZ_OK || status == UNZ_END_OF_LIST_OF_FILE);
        return status == UNZ_OK;
    }

    std::string name() const {
        std::string name(facts().size_filename, '\0');
        require(unzGetCurrentFileInfo64(zip_.get(), nullptr, name.data(), name.size(), nullptr, 0, nullptr, 0) ==
                UNZ_OK);
        return name;
    }

    /// The member's contents: where they lie if it is stored, and else in `room`.
    std::string_view contents(std::string& room) const {
        const unz_file_info64 member = facts();
        const bool is_encrypted = (member.flag & 1) != 0, is_deflated = member.compression_method == Z_DEFLATED;
        if (is_encrypted || (member.compression_method != 0 && !is_deflated))
            reject("it is encrypted, or neither stored nor deflated; write it with numpy.savez_compressed");
        auto [bytes, size] = locate(member);
        if (is_deflated) {
            Limits::inflated_bytes.check(size, "cannot read {}: {} unpacks to too much", path_.string(), quote(name()));
            bytes = room = inflated(bytes, size);
        }
        require(bytes.size() == size && crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), size) == member.crc);
        return bytes;
    }

    [[noreturn]] void reject(std::string_view cause) const { fail("cannot read {}: {}", path_.string(), cause); }

private:
    struct Packed {
        std::string_view bytes;
        uint64_t unpacked_size;
    };

    unz_file_info64 facts() const {
        unz_file_info64 facts{};
        require(unzGetCurrentFileInfo64(zip_.get(), &facts, nullptr, 0, nullptr, 0, nullptr, 0) == UNZ_OK);
        return facts;
    }

    /// NumPy puts sizes and offsets from 2 GiB on into a Zip64 field, which minizip 1.1 never reads on a 64-bit
    /// machine. So these are taken from the directory's entry itself. The positions are those of PKWARE's APPNOTE.
    Packed locate(const unz_file_info64& member) const {
        constexpr uint64_t entry_bytes = 46, header_bytes = 30, zip64_tag = 1;
        const uint64_t entry = unzGetOffset64(zip_.get());
        uint64_t size = number_at(entry + 24, 4), packed_size = number_at(entry + 20, 4),
                 header = number_at(entry + 42, 4);
        const uint64_t extras = entry + entry_bytes + member.size_filename;
        for (uint64_t field = extras; field < extras + member.size_file_extra; field += 4 + number_at(field + 2, 2)) {
            if (number_at(field, 2) != zip64_tag) continue;
            for (uint64_t next = field + 4; uint64_t* number : {&size, &packed_size, &header}) {
                if (*number != UINT32_MAX) continue;
                *number = number_at(next, 8);
                next += 8;
            }
        }
        require(stretch(header, header_bytes).starts_with("PK\3\4"));
        const uint64_t name_and_extras = number_at(header + 26, 2) + number_at(header + 28, 2);
        return {stretch(header + header_bytes + name_and_extras, packed_size), size};
    }

    /// They grow with what is unpacked, since the stated size may be false, and never beyond that size.
    std::string inflated(std::string_view packed, uint64_t size) const {
        z_stream stream{};
        if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
        const std::unique_ptr<z_stream, int (*)(z_streamp)> owner(&stream, inflateEnd);
        stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
        stream.avail_in = std::min<size_t>(packed.size(), UINT_MAX);
        std::string bytes, piece(1 << 16, '\0');
        for (int status = Z_OK; status != Z_STREAM_END;) {
            stream.next_out = reinterpret_cast<Bytef*>(piece.data());
            stream.avail_out = piece.size();
            status = inflate(&stream, Z_NO_FLUSH);
            require((status == Z_OK || status == Z_STREAM_END) && stream.total_out <= size);
            bytes.append(piece, 0, piece.size() - stream.avail_out);
        }
        return bytes;
    }

    std::string_view stretch(uint64_t offset, uint64_t count) const {
        require(offset <= bytes_.size() && count <= bytes_.size() - offset);
        return bytes_.substr(offset, count);
    }

    uint64_t number_at(uint64_t offset, size_t width) const {
        uint64_t number = 0;
        std::memcpy(&number, stretch(offset, width).data(), width);
        return number;
    }

    void require(bool is_sound) const {
        if (!is_sound) reject("it is damaged; copy or save it again");
    }

    const Path& path_;
    std::string_view bytes_;
    std::unique_ptr<void, int (*)(unzFile)> zip_{nullptr, unzClose};
};

}  // namespace

NpzFile::NpzFile(Path path) : path_(std::move(path)), file_(path_) {
    Zip zip(path_, file_.bytes());
    std::set<std::string> seen;
    do {
        std::string name = zip.name();
        if (!name.ends_with(suffix)) continue;
        name.resize(name.size() - suffix.size());
        if (!seen.insert(name).second) zip.reject("it has two arrays called " + quote(name));
        names_.push_back(std::move(name));
    } while (zip.next());
    if (names_.empty()) zip.reject("it holds no .npy file; write it with numpy.savez");
}

Runtime::Tensor NpzFile::read(const std::string& name) const {
    Zip zip(path_, file_.bytes());
    while (zip.name() != name + std::string(suffix))
        if (!zip.next()) zip.reject("it has no array " + quote(name));
    std::string room;
    return parse_npy(zip.contents(room), fmt::format("the array {} of {}", quote(name), path_.string()));
}

}  // namespace Mln
