// Reading, mapping and writing files. Bytes are string_views. Failures throw Error with the path and the cause.
#pragma once

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace Mln {

using Path = std::filesystem::path;

/// Throws Error, as in "cannot write PATH: No space left on device".
[[noreturn]] void fail_to(std::string_view verb, const Path& path, int cause = errno);

std::string read_file(const Path& path);
/// Hands over the bytes in order, so that a file of any size takes little memory.
void read_pieces(const Path& path, const std::function<void(std::string_view)>& use);
void write_file(const Path& path, std::string_view bytes);

/// A whole file, read-only and page-aligned. Copies share the mapping.
class MappedFile {
public:
    explicit MappedFile(const Path& path);
    std::string_view bytes() const { return {data_.get(), size_}; }
    /// Keeps the bytes mapped.
    std::shared_ptr<const void> owner() const { return data_; }

private:
    std::shared_ptr<const char> data_;
    size_t size_ = 0;
};

/// A file written piece by piece. It is whole only once `close` has returned.
class FileWriter {
public:
    explicit FileWriter(Path path);
    void write(std::string_view bytes);
    /// Writes zeros up to the next multiple of `alignment`.
    void align(size_t alignment);
    size_t size() const { return size_; }
    void close();

private:
    Path path_;
    std::unique_ptr<FILE, int (*)(FILE*)> file_;
    size_t size_ = 0;
};

/// A new hidden folder in `parent`, removed with all that it holds.
class TemporaryFolder {
public:
    explicit TemporaryFolder(const Path& parent = std::filesystem::temp_directory_path());
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder();

    const Path& path() const { return path_; }
    /// Renames every file into the parent, so that outputs appear whole, and only after all were written.
    void publish() const;

private:
    Path path_;
};

}  // namespace Mln
