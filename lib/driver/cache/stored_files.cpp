#include "driver/cache/stored_files.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <set>

#include "artifact/tar.hpp"
#include "driver/overwriting.hpp"
#include "support/diagnostic.hpp"
#include "support/jobs.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;

struct Range {
    uint64_t offset = 0, bytes = 0;
};

struct Piece {
    Range range;
    std::string hash;
};

struct StoredFile {
    std::string name;
    bool is_executable = false;
    std::vector<Piece> pieces;  ///< At least one.

    uint64_t size() const { return pieces.back().range.offset + pieces.back().range.bytes; }
};

std::string packed(const StoredFile& file) {
    Texts texts{file.name, file.is_executable ? "x" : ""};
    for (const auto& [range, hash] : file.pieces) texts.insert(texts.end(), {std::to_string(range.bytes), hash});
    return pack(texts);
}

StoredFile unpacked(std::string_view packed) {
    const Texts texts = unpack(packed);
    StoredFile file{texts.at(0), texts.at(1) == "x"};
    for (size_t i = 2; i < texts.size(); i += 2)
        file.pieces.push_back({{file.pieces.empty() ? 0 : file.size(), std::stoull(texts[i])}, texts.at(i + 1)});
    return file;
}

bool is_executable(const Path& file) {
    return (status(file).permissions() & fs::perms::owner_exec) != fs::perms::none;
}

/// They are an artifact's third member.
Range weights_in(const OpenFile& artifact) {
    Range member;
    for (int count = 0; count < 3; ++count) {
        const uint64_t at = member.offset + Tar::padded(member.bytes);
        const std::optional<Tar::Header> header = Tar::decode(artifact.text(at, Tar::block_bytes));
        if (!header) return {};
        member = {at + Tar::block_bytes, header->size};
    }
    return member;
}

/// An object ends with the weights. A cut in the wrong place would only cost room.
std::vector<uint64_t> ends_of_pieces(const Path& file, uint64_t size) {
    if (file.extension() != ".o" && file.extension() != ".mln") return {size};
    const Range weights = weights_in(OpenFile(Path(file).replace_extension(".mln")));
    if (file.extension() == ".o") return {size - std::min(size, weights.bytes), size};
    return {weights.offset, weights.offset + weights.bytes, size};
}

StoredFile describe_file(const Path& path) {
    const OpenFile file(path);
    StoredFile stored{path.filename(), is_executable(path)};
    uint64_t offset = 0;
    for (const uint64_t end : ends_of_pieces(path, file.size())) {
        stored.pieces.push_back({{offset, end - offset}, file.hash(offset, end - offset)});
        if (stored.pieces.back().hash.empty()) fail("cannot read {}", path.string());
        offset = end;
    }
    return stored;
}

bool is_in_place(const StoredFile& stored, const Path& path) {
    std::error_code error;
    if (!is_regular_file(symlink_status(path, error)) || access(path.c_str(), W_OK) != 0) return false;
    const OpenFile file(path);
    return file.size() == stored.size() && (!stored.is_executable || is_executable(path)) &&
           std::ranges::all_of(stored.pieces, [&](const Piece& piece) {
               return file.hash(piece.range.offset, piece.range.bytes) == piece.hash;
           });
}

bool copy_out(const StoredFile& stored, const Path& path, const Cache& cache) {
    // The umask decides who else may run it.
    if (stored.is_executable) close(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0777));
    FileWriter file(path);
    for (const Piece& piece : stored.pieces)
        if (!cache.read(piece.hash, [&](std::string_view bytes) { file.write(bytes); })) return false;
    file.close();
    return true;
}

}  // namespace

std::string store_files(const std::vector<Path>& files, const Cache& cache, size_t jobs) {
    std::vector<StoredFile> stored(files.size());
    run_jobs(files.size(), jobs, [&](size_t i) { stored[i] = describe_file(files[i]); });
    std::set<std::string> kept;
    Texts texts;
    for (size_t i = 0; i < files.size(); ++i) {
        const OpenFile file(files[i]);
        for (const Piece& piece : stored[i].pieces) {
            // Reading it shows whether an entry of that name is whole.
            if (!kept.insert(piece.hash).second || cache.read(piece.hash, [](std::string_view) {})) continue;
            cache.write(piece.hash, piece.range.bytes,
                        [&](const ByteSink& put) { return file.read(piece.range.offset, piece.range.bytes, put); });
        }
        texts.push_back(packed(stored[i]));
    }
    return pack(texts);
}

std::optional<StagedBuild> restore_files(std::string_view stored, const Path& folder, const BuildInputs& inputs,
                                         const Cache& cache, size_t jobs) {
    std::vector<StoredFile> files;
    for (const std::string& text : unpack(stored)) files.push_back(unpacked(text));
    for (const StoredFile& file : files) refuse_if_input(folder / file.name, inputs);
    StagedBuild staged{{}, std::make_unique<const TemporaryFolder>(folder)};
    const Path& staging = staged.staging->path();
    std::atomic<bool> is_whole = true;
    run_jobs(files.size(), jobs, [&](size_t i) {
        const StoredFile& file = files[i];
        if (is_whole && !is_in_place(file, folder / file.name) && !copy_out(file, staging / file.name, cache))
            is_whole = false;
    });
    if (!is_whole) return std::nullopt;
    for (const StoredFile& file : files) {
        staged.result.files.push_back(folder / file.name);
        for (const Piece& piece : file.pieces) cache.touch(piece.hash);
    }
    return staged;
}

}  // namespace Mln
