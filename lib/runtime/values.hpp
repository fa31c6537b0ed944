// A session's named values.
#pragma once

#include <mln/buffer.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace Mln {

/// Changes can be read at once, but last only if they are committed.
class Values {
public:
    /// The bytes last until that name is next set, or its change is rolled back.
    std::optional<std::span<const std::byte>> find(std::string_view name) const;
    /// No bytes erases it. Throws Fault if the name is empty or holds a zero byte.
    void set(std::string_view name, std::optional<std::span<const std::byte>> bytes);

    void commit() noexcept;
    void roll_back() noexcept;

    /// Of those that are committed, in order.
    std::vector<std::string> names() const;
    /// About the memory that the values take, as they now read. Those that they replace are held until the commit.
    size_t bytes() const { return bytes_; }

private:
    /// Only a change can be without bytes.
    using Table = std::map<std::string, std::optional<Buffer>, std::less<>>;

    Table committed_, changes_;
    size_t committed_bytes_ = 0, bytes_ = 0;
};

/// What a session saves beside its graphs' state.
struct ApplicationState {
    Values values;
    uint64_t graph_revision = 0;  ///< As in Services. Only a value can refer to it, so it is saved only with values.
};

}  // namespace Mln
