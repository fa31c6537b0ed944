#include "runtime/values.hpp"

#include "artifact/fault.hpp"

namespace Mln {
namespace {

size_t cost_of(std::string_view name, std::optional<std::span<const std::byte>> bytes) {
    constexpr size_t bookkeeping_bytes = 128;
    return bytes ? bookkeeping_bytes + name.size() + bytes->size() : 0;
}

}  // namespace

std::optional<std::span<const std::byte>> Values::find(std::string_view name) const {
    for (const Table* table : {&changes_, &committed_})
        if (const auto found = table->find(name); found != table->end())
            return found->second ? std::optional(found->second->bytes()) : std::nullopt;
    return std::nullopt;
}

void Values::set(std::string_view name, std::optional<std::span<const std::byte>> bytes) {
    if (name.empty() || name.find('\0') != std::string_view::npos)
        fail_with(MLN_BAD_ARGUMENT, "a value's name must not be empty or hold a zero byte");
    const size_t bytes_after = bytes_ - cost_of(name, find(name)) + cost_of(name, bytes);
    // Both are copied first, as they may lie in the value that they replace.
    std::string key(name);
    std::optional<Buffer> value(bytes);
    if (value || committed_.contains(key))
        changes_.insert_or_assign(std::move(key), std::move(value));
    else
        changes_.erase(key);
    bytes_ = bytes_after;
}

void Values::commit() noexcept {
    while (!changes_.empty()) {
        auto change = changes_.extract(changes_.begin());
        committed_.erase(change.key());
        if (change.mapped()) committed_.insert(std::move(change));
    }
    committed_bytes_ = bytes_;
}

void Values::roll_back() noexcept {
    changes_.clear();
    bytes_ = committed_bytes_;
}

std::vector<std::string> Values::names() const {
    std::vector<std::string> names;
    names.reserve(committed_.size());
    for (const auto& [name, value] : committed_) names.push_back(name);
    return names;
}

}  // namespace Mln
