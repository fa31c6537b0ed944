// The versions of a text IR, each kept as its difference from the one before.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace Mln {

/// Indentation is not kept. It follows from the braces, and a step that wraps a nest would change every line of it.
class History {
public:
    /// Lines of the version before.
    struct Kept {
        size_t first = 0, count = 0;
    };
    /// Those, or one new line.
    using Piece = std::variant<Kept, std::string>;
    using Version = std::vector<Piece>;

    void add(std::string_view text);
    const std::vector<Version>& versions() const { return versions_; }

private:
    std::vector<Version> versions_;
    std::vector<std::string> latest_;
};

/// Without their line ends.
std::vector<std::string_view> lines_of(std::string_view text);

}  // namespace Mln
