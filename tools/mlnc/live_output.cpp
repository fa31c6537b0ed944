#include "live_output.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "support/diagnostic.hpp"
#include "terminal.hpp"

namespace Mln {
namespace {

bool write_now(std::string_view bytes) {
    return bytes.empty() ||
           (std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size() && std::fflush(stdout) == 0);
}

}  // namespace

LiveOutput::LiveOutput() : is_terminal_(isatty(STDOUT_FILENO) != 0), on_broken_pipe_(std::signal(SIGPIPE, SIG_IGN)) {}

LiveOutput::~LiveOutput() {
    if (is_line_open_ || !unfinished_.empty()) write_now(printable(unfinished_) + '\n');
    std::signal(SIGPIPE, on_broken_pipe_);
}

void LiveOutput::write(std::string_view piece) {
    std::string shown;
    if (is_terminal_) {
        unfinished_ += piece;
        const size_t whole = unfinished_.size() - unfinished_length(unfinished_);
        shown = printable(std::string_view(unfinished_).substr(0, whole));
        unfinished_.erase(0, whole);
        if (!shown.empty()) is_line_open_ = !shown.ends_with('\n');
        piece = shown;
    }
    if (write_now(piece)) return;
    if (errno == EPIPE) throw OutputClosed();
    if (errno == EINTR) fail("the call was cancelled");  // Ctrl-C, while the reader was slow.
    fail("cannot write to standard output: {}", std::strerror(errno));
}

}  // namespace Mln
