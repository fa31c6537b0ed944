// The sizes of a tensor's axes, which may stay open until the model runs.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace Mln::Sdk {

/// A number, a named dimension such as "batch", or arithmetic on those. Division rounds down.
class Extent {
public:
    template <std::integral Integer>
    Extent(Integer value) : text_(std::to_string(value)) {}
    Extent(const char* dimension);

    /// The number, unless it depends on a dimension that is still open.
    std::optional<int64_t> constant() const;
    /// As in "2 * batch + 1".
    const std::string& text() const { return text_; }

    /// Whether both are the same expression, after simplification.
    friend bool operator==(const Extent& a, const Extent& b) { return a.text_ == b.text_; }

private:
    friend struct Access;

    std::string text_;
};

Extent operator+(const Extent& a, const Extent& b);
Extent operator-(const Extent& a, const Extent& b);
Extent operator*(const Extent& a, const Extent& b);
Extent operator/(const Extent& a, const Extent& b);
Extent operator%(const Extent& a, const Extent& b);

using Shape = std::vector<Extent>;

}  // namespace Mln::Sdk
