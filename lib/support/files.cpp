#include "support/files.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>

#include "support/diagnostic.hpp"
#include "support/input_log.hpp"

namespace Mln {
namespace {

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

}  // namespace

void fail_to(std::string_view verb, const Path& path, int cause) {
    fail("cannot {} {}: {}", verb, path.string(), std::strerror(cause));
}

void read_pieces(const Path& path, const std::function<void(std::string_view)>& use) {
    note_read(path);
    const File file(std::fopen(path.c_str(), "rbe"), std::fclose);
    if (!file) fail_to("read", path);
    std::string piece(1 << 16, '\0');
    while (const size_t count = std::fread(piece.data(), 1, piece.size(), file.get())) use({piece.data(), count});
    if (std::ferror(file.get())) fail_to("read", path);
}

std::string read_file(const Path& path) {
    std::string bytes;
    read_pieces(path, [&](std::string_view piece) { bytes += piece; });
    return bytes;
}

void write_file(const Path& path, std::string_view bytes) {
    FileWriter writer(path);
    writer.write(bytes);
    writer.close();
}

MappedFile::MappedFile(const Path& path) {
    note_read(path);
    const File file(std::fopen(path.c_str(), "rbe"), std::fclose);
    struct stat status{};
    if (!file || fstat(fileno(file.get()), &status) != 0) fail_to("read", path);
    if (S_ISDIR(status.st_mode)) fail_to("read", path, EISDIR);
    size_ = status.st_size;
    if (size_ == 0) return;
    void* address = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
    if (address == MAP_FAILED) fail_to("map", path);
    data_ = {static_cast<const char*>(address), [address, size = size_](const char*) { munmap(address, size); }};
}

FileWriter::FileWriter(Path path) : path_(std::move(path)), file_(std::fopen(path_.c_str(), "wbe"), std::fclose) {
    if (!file_) fail_to("write", path_);
}

void FileWriter::write(std::string_view bytes) {
    if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) != 1) fail_to("write", path_);
    size_ += bytes.size();
}

void FileWriter::align(size_t alignment) {
    write(std::string((alignment - size_ % alignment) % alignment, '\0'));
}

void FileWriter::close() {
    if (std::fclose(file_.release()) != 0) fail_to("write", path_);
}

}  // namespace Mln
