#include "runtime/saved_state.hpp"

#include <algorithm>
#include <array>

#include "artifact/fault.hpp"
#include "support/hash.hpp"

namespace Mln {
namespace {

constexpr std::string_view magic = "MLNSTATE";
/// A state without values keeps the first version, which every runtime reads.
constexpr uint64_t first_version = 1, version_with_values = 2;
constexpr size_t number_bytes = 8, checksum_bytes = 32;
/// Zeros are left out in pieces of this size, so that restoring touches only the pages that the session had.
constexpr size_t piece_bytes = 4096;

std::string_view as_text(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

class Writer {
public:
    void bytes(std::string_view text) {
        const std::span<const std::byte> more = std::as_bytes(std::span(text));
        all_.insert(all_.end(), more.begin(), more.end());
    }
    void number(uint64_t value) {
        for (size_t i = 0; i < number_bytes; ++i) all_.push_back(static_cast<std::byte>(value >> (8 * i)));
    }
    void counted(std::string_view text) {
        number(text.size());
        bytes(text);
    }
    std::vector<std::byte> finish() {
        bytes(hash_of(as_text(all_)));
        return std::move(all_);
    }

private:
    std::vector<std::byte> all_;
};

class Reader {
public:
    explicit Reader(std::string_view text) : rest_(text) {}

    std::string_view bytes(uint64_t count) {
        if (count > rest_.size()) fail_with(MLN_TRUNCATED, "the saved state is truncated");
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }
    uint64_t number() {
        uint64_t value = 0;
        for (size_t i = 0; const char byte : bytes(number_bytes))
            value |= uint64_t{static_cast<unsigned char>(byte)} << (8 * i++);
        return value;
    }
    std::string_view counted() { return bytes(number()); }
    bool at_end() const { return rest_.empty(); }

private:
    std::string_view rest_;
};

struct Stretch {
    size_t begin, end;
};

std::vector<Stretch> stretches_in_use(std::string_view state) {
    static constexpr std::array<char, piece_bytes> zeros{};
    std::vector<Stretch> stretches;
    for (size_t begin = 0; begin < state.size(); begin += piece_bytes) {
        const std::string_view piece = state.substr(begin, piece_bytes);
        if (piece == std::string_view(zeros.data(), piece.size())) continue;
        if (stretches.empty() || stretches.back().end != begin) stretches.push_back({begin, begin});
        stretches.back().end += piece.size();
    }
    return stretches;
}

void check_layout(const std::vector<std::string>& saved, const Metadata& metadata) {
    const std::vector<std::string> own = state_layout(metadata);
    if (saved == own) return;
    const auto [theirs, ours] = std::ranges::mismatch(saved, own);
    throw Fault(MLN_BAD_ARGUMENT,
                Diagnostic{fmt::format("the saved state does not fit {}: it has {}, where the model has {}",
                                       metadata.name, theirs == saved.end() ? "nothing more" : *theirs,
                                       ours == own.end() ? "nothing more" : *ours),
                           {},
                           {"a state fits only builds with the same states, of the same capacities and formats"}});
}

}  // namespace

std::vector<std::byte> pack_state(const Metadata& metadata, std::span<const std::byte> state,
                                  const ApplicationState& application) {
    const std::vector<std::string> names = application.values.names();
    Writer out;
    out.bytes(magic);
    out.number(names.empty() ? first_version : version_with_values);
    const std::vector<std::string> layout = state_layout(metadata);
    out.number(layout.size());
    for (const std::string& line : layout) out.counted(line);
    const std::vector<Stretch> stretches = stretches_in_use(as_text(state));
    out.number(stretches.size());
    for (const auto& [begin, end] : stretches) {
        out.number(begin);
        out.counted(as_text(state).substr(begin, end - begin));
    }
    if (names.empty()) return out.finish();

    out.number(application.graph_revision);
    out.number(names.size());
    for (const std::string& name : names) {
        out.counted(name);
        out.counted(as_text(*application.values.find(name)));
    }
    return out.finish();
}

SavedState::SavedState(const Metadata& metadata, std::span<const std::byte> saved) {
    const std::string_view text = as_text(saved);
    if (!magic.starts_with(text.substr(0, magic.size()))) fail_with(MLN_BAD_ARGUMENT, "this is not a saved state");
    Reader in(text);
    in.bytes(magic.size());
    const uint64_t version = in.number();
    if (version != first_version && version != version_with_values)
        fail_with(version < first_version ? MLN_CORRUPT : MLN_NEWER_FORMAT,
                  "the saved state is of version {}, and this runtime reads up to version {}", version,
                  version_with_values);
    std::vector<std::string> layout;
    for (uint64_t count = in.number(); count > 0; --count) layout.emplace_back(in.counted());
    for (uint64_t count = in.number(); count > 0; --count) runs_.push_back({in.number(), in.counted()});
    if (version == version_with_values) {
        graph_revision_ = in.number();
        for (uint64_t count = in.number(); count > 0; --count) values_.push_back({in.counted(), in.counted()});
    }
    const std::string_view checksum = in.bytes(checksum_bytes);
    if (!in.at_end() || checksum != hash_of(text.substr(0, text.size() - checksum_bytes)))
        fail_with(MLN_CORRUPT, "the saved state is damaged: its checksum differs");

    check_layout(layout, metadata);
    const size_t size = state_bytes(metadata);
    for (const Run& run : runs_)
        if (run.offset > size || run.bytes.size() > size - run.offset)
            fail_with(MLN_CORRUPT, "the saved state is damaged: it reaches beyond the model's {} bytes", size);
}

ApplicationState SavedState::application() const {
    Values values;
    for (const auto& [name, bytes] : values_) values.set(name, std::as_bytes(std::span(bytes)));
    values.commit();
    return {std::move(values), graph_revision_};
}

void SavedState::copy_to(std::span<std::byte> state) const {
    for (const Run& run : runs_)
        std::ranges::copy(std::as_bytes(std::span(run.bytes)), state.subspan(run.offset).begin());
}

}  // namespace Mln
