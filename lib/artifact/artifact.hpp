// NAME.mln: a tar archive of a model's metadata, code and weights, and of the application around it.
#pragma once

#include "artifact/application.hpp"
#include "artifact/metadata.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"

namespace Mln {

/// Writes an artifact whose weights come piece by piece. The same arguments give the same bytes.
class ArtifactWriter {
public:
    /// `code` is a shared object without weights, or empty if there is no graph. The application's bytes must last
    /// until `close`.
    ArtifactWriter(const Path& path, Metadata metadata, std::string_view code, Application application = {});

    void write_weights(std::string_view piece);
    /// After all of metadata.weight_bytes. The file is whole only once this has returned.
    void close();

private:
    std::string metadata_member() const;

    Path path_;
    FileWriter file_;
    Metadata metadata_;
    std::string code_checksum_;
    size_t code_bytes_, weight_bytes_ = 0;
    Hasher weights_;
    Application application_;
    std::vector<std::string> application_checksums_;
};

/// A mapped artifact. Copies share the mapping.
class Artifact {
public:
    /// Checks every length, and every member but the weights. Throws Fault that says what is wrong with the file.
    explicit Artifact(const Path& path);

    const Path& path() const { return path_; }
    const Metadata& metadata() const { return metadata_; }
    /// Its bytes are in the mapping, and each part starts at a multiple of 512.
    const Application& application() const { return application_; }
    /// Empty if there is no graph.
    std::string_view code() const { return code_; }
    /// Starts on a page boundary.
    std::string_view weights() const { return weights_; }
    /// Reads all the weights, and throws Fault if their checksum differs.
    void check_weights() const;
    /// Takes the pages of the volatile weights out of this process. They come back from the file when they are read, so
    /// other threads may be reading them.
    void release_volatile_weights() const;

private:
    Path path_;
    MappedFile file_;
    Metadata metadata_;
    std::string_view code_, weights_;
    std::string weights_checksum_;
    Application application_;
};

}  // namespace Mln
