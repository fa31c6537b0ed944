#include "runtime/values.hpp"

#include "artifact/fault.hpp"

namespace Mln {
namespace {

size_t cost_of(std::string_view name, const std::optional<Buffer>& value) {
    constexpr size_t bookkeeping_bytes = 128;
    return bookkeeping_bytes + name.size() + (value ? value->size() : 0);
}

}  // namespace

void Values::Table::erase(std::string_view name) {
    const auto found = entries.find(name);
    if (found == entries.end()) return;
    bytes -= cost_of(name, found->second);
    entries.erase(found);
}

std::optional<std::span<const std::byte>> Values::find(std::string_view name) const {
    for (const Table* table : {&changes_, &committed_})
        if (const auto found = table->entries.find(name); found != table->entries.end())
            return found->second ? std::optional(found->second->bytes()) : std::nullopt;
    return std::nullopt;
}

void Values::set(std::string_view name, std::optional<std::span<const std::byte>> bytes) {
    if (name.empty() || name.find('\0') != std::string_view::npos)
        fail_with(MLN_BAD_ARGUMENT, "a value's name must not be empty or hold a zero byte");
    // Both are copied first, as they may lie in the value that they replace.
    std::string key(name);
    std::optional<Buffer> value(bytes);
    changes_.erase(key);
    if (!value && !committed_.entries.contains(key)) return;
    const size_t cost = cost_of(key, value);
    changes_.entries.emplace(std::move(key), std::move(value));
    changes_.bytes += cost;
}

void Values::commit() noexcept {
    while (!changes_.entries.empty()) {
        auto change = changes_.entries.extract(changes_.entries.begin());
        committed_.erase(change.key());
        if (!change.mapped()) continue;
        committed_.bytes += cost_of(change.key(), change.mapped());
        committed_.entries.insert(std::move(change));
    }
    changes_.bytes = 0;
}

void Values::roll_back() noexcept {
    changes_ = {};
}

std::vector<std::string> Values::names() const {
    std::vector<std::string> names;
    names.reserve(committed_.entries.size());
    for (const auto& [name, value] : committed_.entries) names.push_back(name);
    return names;
}

}  // namespace Mln
