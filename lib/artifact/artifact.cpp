#include "artifact/artifact.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "artifact/fault.hpp"
#include "artifact/members.hpp"
#include "artifact/metadata_json.hpp"
#include "artifact/tar.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

constexpr std::string_view metadata_name = "metadata.json", code_name = "code.so", weights_name = "weights.bin";
constexpr size_t page_bytes = 4096;

[[noreturn]] void corrupt(const Path& path, std::string_view reason) {
    throw Fault(MLN_CORRUPT, {fmt::format("{} is corrupt: {}", path.string(), reason), {}, {"copy or build it again"}});
}

void check_member(const Path& path, std::string_view name, std::string_view bytes, const std::string& checksum) {
    if (hash_of(bytes) != checksum) corrupt(path, fmt::format("the checksum of {} differs", name));
}

void write_member(FileWriter& file, std::string_view name, std::string_view bytes) {
    file.write(Tar::long_name(name));
    file.write(Tar::encode({std::string(name), bytes.size()}));
    file.write(bytes);
    file.align(Tar::block_bytes);
}

MappedFile map_artifact(const Path& path) {
    try {
        return MappedFile(path);
    } catch (const Error& error) {
        throw Fault(MLN_UNREADABLE, error.diagnostics().front());
    }
}

/// Takes an archive's members in order.
class MemberReader {
public:
    MemberReader(Path path, std::string_view bytes) : path_(std::move(path)), rest_(bytes) {}

    std::string_view member(std::string_view name) {
        const std::string long_name = Tar::long_name(name);
        const bool has_long_name = take(long_name.size(), name) == long_name;
        const std::optional<Tar::Header> header = Tar::decode(take(Tar::block_bytes, name));
        if (!has_long_name || !header || header->name != name.substr(0, Tar::name_bytes))
            corrupt(path_, fmt::format("the header of {} is damaged", name));
        const std::string_view bytes = take(header->size, name);
        take(Tar::padded(bytes.size()) - bytes.size(), name);
        return bytes;
    }

    void end() { take(Tar::end_bytes, "the archive"); }

private:
    std::string_view take(uint64_t count, std::string_view part) {
        if (count > rest_.size())
            throw Fault(MLN_TRUNCATED,
                        Diagnostic{fmt::format("{} is truncated: it stops before the end of {}", path_.string(), part),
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
        throw Fault(MLN_NEWER_FORMAT,
                    Diagnostic{fmt::format("{} has a newer format, version {}; this runtime reads version {}",
                                           path.string(), file.format_version, artifact_format_version),
                               {},
                               {"use a newer runtime, or build the model again with this release of mlnc"}});
    return file;
}

}  // namespace

ArtifactWriter::ArtifactWriter(const Path& path, Metadata metadata, std::string_view code, Application application)
    : path_(path),
      file_(path),
      metadata_(std::move(metadata)),
      code_checksum_(hash_of(code)),
      code_bytes_(code.size()),
      application_(std::move(application)) {
    check_names(application_);
    for (const Application::Named& member : members_of(application_))
        application_checksums_.push_back(hash_of(member.bytes));
    file_.write(metadata_member());
    write_member(file_, code_name, code);
    file_.write(Tar::encode({std::string(weights_name), static_cast<uint64_t>(metadata_.weight_bytes)}));
}

std::string ArtifactWriter::metadata_member() const {
    // Tar allows no gaps, so blanks after the JSON are what moves the weights to a page boundary.
    std::string json = metadata_json({oldest_format_for(metadata_, application_), metadata_, code_checksum_,
                                      weights_.digest(), application_, application_checksums_});
    const size_t before_weights = 3 * Tar::block_bytes + json.size() + Tar::padded(code_bytes_);
    json.insert(json.size() - 1, (page_bytes - before_weights % page_bytes) % page_bytes, ' ');
    return Tar::encode({std::string(metadata_name), json.size()}) + json;
}

void ArtifactWriter::write_weights(std::string_view piece) {
    weights_.add(piece);
    weight_bytes_ += piece.size();
    file_.write(piece);
}

void ArtifactWriter::close() {
    if (std::cmp_not_equal(weight_bytes_, metadata_.weight_bytes))
        bug("{} got {} bytes of weights, but its metadata says {}", path_.string(), weight_bytes_,
            metadata_.weight_bytes);
    file_.align(Tar::block_bytes);
    for (const auto& [name, bytes] : members_of(application_)) write_member(file_, name, bytes);
    file_.write(std::string(Tar::end_bytes, '\0'));
    file_.close();

    // The weights' checksum is known only now. All checksums are equally long, so nothing moves.
    std::ofstream start(path_, std::ios::in | std::ios::binary);
    if (!(start << metadata_member() << std::flush)) fail("cannot write {}: {}", path_.string(), std::strerror(errno));
}

Artifact::Artifact(const Path& path) : path_(path), file_(map_artifact(path)) {
    // A file that stops within the first name is cut short, unless nothing at all is left to tell by.
    if (file_.bytes().empty() || !metadata_name.starts_with(file_.bytes().substr(0, metadata_name.size())))
        throw Fault(MLN_NOT_AN_ARTIFACT, Diagnostic{fmt::format("{} is not a .mln artifact", path.string()),
                                                    {},
                                                    {"`mlnc build` makes one from a manifest or a model"}});
    MemberReader reader(path, file_.bytes());
    MetadataFile file = read_metadata(path, reader.member(metadata_name));
    metadata_ = std::move(file.metadata);
    weights_checksum_ = std::move(file.weights_checksum);
    code_ = reader.member(code_name);
    weights_ = reader.member(weights_name);
    application_ = std::move(file.application);
    for_each_member(application_,
                    [&](const std::string& name, std::string_view& bytes) { bytes = reader.member(name); });
    reader.end();

    check_member(path, code_name, code_, file.code_checksum);
    for (size_t i = 0; const auto& [name, bytes] : members_of(application_))
        check_member(path, name, bytes, file.application_checksums[i++]);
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
    check_member(path_, weights_name, weights_, weights_checksum_);
}

}  // namespace Mln
