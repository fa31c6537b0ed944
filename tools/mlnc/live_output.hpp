// Standard output, for an answer that comes piece by piece.
#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace Mln {

/// Nothing reads standard output any more, as after `| head`.
struct OutputClosed : std::exception {};

/// A pipe or file gets the exact bytes. A terminal gets them made printable, and a line end after the last.
class LiveOutput {
public:
    LiveOutput();
    LiveOutput(const LiveOutput&) = delete;
    LiveOutput& operator=(const LiveOutput&) = delete;
    ~LiveOutput();

    /// Writes at once. Throws OutputClosed or Error.
    void write(std::string_view piece);

private:
    bool is_terminal_;
    void (*on_broken_pipe_)(int);  ///< What the signal did before. Meanwhile it is ignored.
    bool is_line_open_ = false;
    std::string unfinished_;  ///< The start of a character, which the next piece may complete.
};

}  // namespace Mln
