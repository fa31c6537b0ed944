#include "console.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "json.hpp"
#include "support/diagnostic.hpp"
#include "terminal.hpp"

namespace Mln {
namespace {

constexpr int format_version = 1;

bool is_json = false;
bool has_status = false;

/// The stream's own lock, as a forked child finds that open even if another thread held it.
struct StreamLock {
    StreamLock() { flockfile(stderr); }
    StreamLock(const StreamLock&) = delete;
    StreamLock& operator=(const StreamLock&) = delete;
    ~StreamLock() { funlockfile(stderr); }
};

struct Label {
    std::string_view in_text, in_json, colour;
};

Label label_of(Severity severity) {
    switch (severity) {
        case Severity::Info: return {"", "info", ""};
        case Severity::Warning: return {"warning", "warning", "1;35"};
        case Severity::Error: return {"error", "error", "1;31"};
        case Severity::Bug: break;
    }
    return {"internal error", "error", "1;31"};
}

std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value ? value : "";
}

std::string coloured(std::string text, const Label& label) {
    if (label.colour.empty() || !can_redraw() || !variable("NO_COLOR").empty()) return text;
    const std::string word = fmt::format("{}:", label.in_text);
    return text.replace(text.find(word), word.size(), fmt::format("\x1b[{}m{}\x1b[0m", label.colour, word));
}

std::string as_json(const Diagnostic& diagnostic, const Label& label, const std::string& rendered) {
    const auto unless_null = [](bool is_known, const auto& value) { return is_known ? Json(value) : Json(); };
    const Location place = diagnostic.location.value_or(Location{});
    const bool has_line = place.line > 0, is_flag = !has_line && place.file.starts_with("--");
    const Json json{{"format_version", format_version},
                    {"severity", label.in_json},
                    {"message", diagnostic.message},
                    {"file", unless_null(!place.file.empty() && !is_flag, place.file)},
                    {"line", unless_null(has_line, place.line)},
                    {"column", unless_null(has_line, place.column)},
                    {"length", unless_null(has_line, place.length)},
                    {"flag", unless_null(is_flag, place.file)},
                    {"hint", unless_null(!diagnostic.notes.empty(), join(diagnostic.notes, "\n"))},
                    {"rendered", rendered}};
    return one_line_text(json);
}

void write_line(const std::string& line) {
    static spdlog::logger messages = [] {
        spdlog::logger plain("mlnc", std::make_shared<spdlog::sinks::stderr_sink_st>());
        plain.set_pattern("%v");
        return plain;
    }();
    const StreamLock lock;
    clear_status();
    messages.error("{}", line);
}

/// A line that wraps could not be redrawn. No character is wider than its bytes are many.
std::string cut_to_width(std::string line) {
    winsize size{};
    const size_t width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
    line = line.substr(0, width - 1);
    return line.substr(0, line.size() - unfinished_length(line));
}

}  // namespace

void tell_in_json() {
    is_json = true;
}

void tell(std::string_view text) {
    tell(Diagnostic{std::string(text)}, Severity::Info);
}

void tell(const Diagnostic& diagnostic, Severity severity) {
    const Label label = label_of(severity);
    const std::string text =
        printable(severity == Severity::Info ? diagnostic.message : render(diagnostic, label.in_text));
    write_line(is_json ? as_json(diagnostic, label, text) : coloured(text, label));
}

void tell_warning(const Diagnostic& warning) {
    tell(warning, Severity::Warning);
}

bool can_redraw() {
    return !is_json && isatty(STDERR_FILENO) == 1 && variable("TERM") != "dumb";
}

void show_status(std::string_view text) {
    if (!can_redraw()) return;
    const StreamLock lock;
    std::fputs(("\r" + cut_to_width(printable_line(text)) + "\x1b[K").c_str(), stderr);
    has_status = true;
}

void clear_status() {
    const StreamLock lock;
    if (std::exchange(has_status, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace Mln
