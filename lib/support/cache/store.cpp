#include "support/cache/store.hpp"

#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <span>
#include <vector>

#include "support/cache_folder.hpp"
#include "support/descriptor.hpp"

namespace Mln {
namespace {

namespace fs = std::filesystem;

/// A change in the layout or in an entry's frame needs a new number here.
Path store_folder() {
    return cache_folder() / "store-1";
}

uint64_t in_blocks(uint64_t bytes) {
    constexpr uint64_t block = 4096;
    return (bytes + block - 1) / block * block;
}

struct Entry {
    Path path;
    uint64_t bytes;
    fs::file_time_type used;
};

std::vector<Path> listing(const Path& folder) {
    std::error_code missing;
    return {fs::directory_iterator(folder, missing), {}};
}

/// Any may vanish meanwhile, unless the caller holds the lock.
std::vector<Entry> entries_of(std::span<const CacheKind> kinds) {
    std::vector<Entry> entries;
    for (const CacheKind kind : kinds) {
        for (const Path& path : listing(store_folder() / name_of(kind))) {
            std::error_code no_size, no_time;
            Entry entry{path, in_blocks(fs::file_size(path, no_size)), fs::last_write_time(path, no_time)};
            if (!no_size && !no_time) entries.push_back(std::move(entry));
        }
    }
    return entries;
}

uint64_t sum_of(std::span<const Entry> entries) {
    uint64_t bytes = 0;
    for (const Entry& entry : entries) bytes += entry.bytes;
    return bytes;
}

/// Gives the sum of what is left.
uint64_t evict_down_to(uint64_t most) {
    std::vector<Entry> entries = entries_of(cache_kinds);
    std::ranges::sort(entries, {}, &Entry::used);
    uint64_t bytes = sum_of(entries);
    for (const Entry& entry : entries) {
        if (bytes <= most) break;
        fs::remove(entry.path);
        bytes -= entry.bytes;
    }
    return bytes;
}

/// The file `size`, which is locked while this lives. It spares each new entry a walk through all the others.
class Ledger {
public:
    Ledger() : file_(path_, O_RDWR | O_CREAT) {
        if (!file_) fail_to("write", path_);
        // Without locks the sum may drift, but entries still appear whole.
        flock(file_.number(), LOCK_EX);
    }

    /// Nothing if it is new or damaged.
    std::optional<uint64_t> sum() const {
        std::string text(digits, '\0');
        uint64_t bytes = 0;
        if (pread(file_.number(), text.data(), digits, 0) != digits) return std::nullopt;
        const auto [end, error] = std::from_chars(text.data(), text.data() + digits, bytes);
        return end == text.data() + digits && error == std::errc() ? std::optional(bytes) : std::nullopt;
    }

    void set(uint64_t bytes) const {
        if (pwrite(file_.number(), fmt::format("{:0{}}", bytes, digits).data(), digits, 0) != digits)
            fail_to("write", path_);
    }

private:
    static constexpr int digits = 18;

    Path path_ = store_folder() / "size";
    Descriptor file_;
};

bool is_hash(const std::string& name) {
    return name.size() == 32 && name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

/// Version 0.1 kept each package in a folder that is named by a hash, with "inputs" and programs that are named so too.
/// The cache's folder may be one of the user's own, so whatever looks otherwise stays.
void remove_first_layout() {
    const auto is_ours = [](const Path& file) {
        const std::string name = file.extension() == ".stale" ? file.stem() : file.filename();
        return is_regular_file(symlink_status(file)) && (name == "inputs" || is_hash(name));
    };
    for (const Path& folder : listing(cache_folder() / "packages")) {
        if (!is_hash(folder.filename()) || is_symlink(folder)) continue;
        const std::vector<Path> files = listing(folder);
        if (files.size() > 1 && exists(folder / "inputs") && std::ranges::all_of(files, is_ours)) remove_all(folder);
    }
}

}  // namespace

Path entry_path(CacheKind kind, const std::string& key) {
    return store_folder() / name_of(kind) / key;
}

Path store_scratch() {
    return store_folder() / "tmp";
}

void admit_entry(const Path& file, const Path& entry) {
    const uint64_t bytes = in_blocks(fs::file_size(file)), limit = cache_limit();
    if (bytes > limit) return;
    const Ledger ledger;
    std::optional<uint64_t> others = ledger.sum();
    // A tenth more than is needed goes, so that the next entries fit too.
    if (!others || *others > limit - bytes) others = evict_down_to((limit - bytes) / 10 * 9);
    // The sum comes first, so that a process that is killed here leaves it too large, and not too small.
    ledger.set(*others + bytes);
    fs::create_directories(entry.parent_path());
    fs::rename(file, entry);
}

StoreUsage store_usage(CacheKind kind) {
    const std::vector<Entry> entries = entries_of({&kind, 1});
    return {entries.size(), sum_of(entries)};
}

void clear_store() {
    remove_first_layout();
    if (!fs::exists(store_folder())) return;
    const Ledger ledger;
    for (const CacheKind kind : cache_kinds) fs::remove_all(store_folder() / name_of(kind));
    // Making one sweeps away those that killed builds have left.
    const TemporaryFolder sweeper(store_scratch());
    ledger.set(0);
}

}  // namespace Mln
