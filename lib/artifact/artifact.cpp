#include "artifact/artifact.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "artifact/metadata_json.hpp"
#include "artifact/tar.hpp"
#include "support/diagnostic.hpp"
#include "support/hash.hpp"

namespace Mln {
namespace {

constexpr std::string_view metadata_name = "metadata.json", code_name = "code.so", weights_name = "weights.bin";
constexpr size_t page_bytes = 4096;

void write_member(FileWriter& writer, std::string_view name, std::string_view bytes) {
    writer.write(Tar::encode({std::string(name), bytes.size()}));
    writer.write(bytes);
    writer.align(Tar::block_bytes);
}

[[noreturn]] void corrupt(const Path& path, std::string_view reason) {
    throw Error(Diagnostic{fmt::format("{} is corrupt: {}", path.string(), reason), {}, {"copy or build it again"}});
}

/// Takes an archive's members in order.
class MemberReader {
public:
    MemberReader(Path path, std::string_view bytes) : path_(std::move(path)), rest_(bytes) {}

    std::string_view member(std::string_view name) {
        const std::optional<Tar::Header> header = Tar::decode(take(Tar::block_bytes, name));
        if (!header || header->name != name) corrupt(path_, fmt::format("the header of {} is damaged", name));
        const std::string_view bytes = take(header->size, name);
        take(Tar::padded(bytes.size()) - bytes.size(), name);
        return bytes;
    }

    void end() { take(Tar::end_bytes, "the archive"); }

private:
    std::string_view take(uint64_t count, std::string_view part) {
        if (count > rest_.size())
            throw Error(Diagnostic{fmt::format("{} is truncated: it stops before the end of {}", path_.string(), part),
                                   {},
                                   {"copy or build it again"}});
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }

    Path path_;
    std::string_view rest_;
};

MetadataFile read_metadata(const Path& path, std::string_view text) {
    MetadataFile file;
    try {
        file = parse_metadata_json(text);
    } catch (const Error& error) {
        corrupt(path, fmt::format("{}: {}", metadata_name, error.diagnostics().front().message));
    }
    if (file.format_version > artifact_format_version)
        throw Error(Diagnostic{fmt::format("{} has a newer format, version {}; this runtime reads version {}",
                                           path.string(), file.format_version, artifact_format_version),
                               {},
                               {"use a newer runtime, or build the model again with this release of mlnc"}});
    return file;
}

}  // namespace

void write_artifact(const Path& path, const Metadata& metadata, std::string_view code, const Path& weights) {
    const size_t weight_bytes = std::filesystem::file_size(weights);
    if (std::cmp_not_equal(weight_bytes, metadata.weight_bytes))
        bug("{} has {} bytes, but the metadata says {}", weights.string(), weight_bytes, metadata.weight_bytes);
    Hasher hasher;
    read_pieces(weights, [&](std::string_view piece) { hasher.add(piece); });

    // Tar allows no gaps, so blanks after the JSON are what moves the weights to a page boundary.
    std::string json = metadata_json({oldest_format_for(metadata), metadata, hash_of(code), hasher.digest()});
    const size_t before_weights = 3 * Tar::block_bytes + json.size() + Tar::padded(code.size());
    json.insert(json.size() - 1, (page_bytes - before_weights % page_bytes) % page_bytes, ' ');

    FileWriter writer(path);
    write_member(writer, metadata_name, json);
    write_member(writer, code_name, code);
    writer.write(Tar::encode({std::string(weights_name), weight_bytes}));
    read_pieces(weights, [&](std::string_view piece) { writer.write(piece); });
    writer.align(Tar::block_bytes);
    writer.write(std::string(Tar::end_bytes, '\0'));
    writer.close();
}

Artifact::Artifact(const Path& path) : path_(path), file_(path) {
    if (!file_.bytes().starts_with(metadata_name))
        throw Error(Diagnostic{fmt::format("{} is not a .mln artifact", path.string()),
                               {},
                               {"`mlnc build` makes one from a manifest or a model"}});
    MemberReader reader(path, file_.bytes());
    MetadataFile file = read_metadata(path, reader.member(metadata_name));
    metadata_ = std::move(file.metadata);
    weights_checksum_ = std::move(file.weights_checksum);
    code_ = reader.member(code_name);
    weights_ = reader.member(weights_name);
    reader.end();

    if (hash_of(code_) != file.code_checksum) corrupt(path, fmt::format("the checksum of {} differs", code_name));
    if (std::cmp_not_equal(weights_.size(), metadata_.weight_bytes))
        corrupt(path, fmt::format("{} has {} bytes, not {}", weights_name, weights_.size(), metadata_.weight_bytes));
    if ((weights_.data() - file_.bytes().data()) % page_bytes != 0)
        corrupt(path, fmt::format("{} does not start on a page boundary", weights_name));
}

void Artifact::release_volatile_weights() const {
    if (metadata_.volatile_bytes == 0) return;
    // The machine's pages may be larger than the file's. Those that hold other weights too are left.
    const int64_t page = sysconf(_SC_PAGESIZE);
    const int64_t start = weights_.data() - file_.bytes().data() + metadata_.volatile_offset;
    const int64_t first = (start + page - 1) / page * page, end = (start + metadata_.volatile_bytes) / page * page;
    // It fails for pages that the process has locked, and they are meant to stay.
    if (first < end) madvise(const_cast<char*>(file_.bytes().data()) + first, end - first, MADV_DONTNEED);
}

void Artifact::check_weights() const {
    if (hash_of(weights_) != weights_checksum_) corrupt(path_, fmt::format("the checksum of {} differs", weights_name));
}

}  // namespace Mln
