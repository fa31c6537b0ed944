#include "support/diagnostic.hpp"

#include <algorithm>
#include <cctype>

namespace Mln {
namespace {

/// Edits between two words, where case is free and swapping neighbours is one edit.
size_t distance(std::string_view a, std::string_view b) {
    const auto same = [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); };
    std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
    for (size_t i = 0; i <= a.size(); ++i) {
        for (size_t j = 0; j <= b.size(); ++j) {
            size_t& best = cost[i][j];
            best = std::max(i, j);
            if (i == 0 || j == 0) continue;
            best = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1])});
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                best = std::min(best, cost[i - 2][j - 2] + 1);
        }
    }
    return cost.back().back();
}

/// Blanks as wide as the line's first characters. Tabs stay tabs, so that the caret lines up.
std::string blanks_under(std::string_view line, int characters) {
    std::string blanks;
    for (const char byte : line) {
        if (std::ssize(blanks) >= characters) break;
        if ((byte & 0xC0) != 0x80) blanks += byte == '\t' ? '\t' : ' ';
    }
    blanks.resize(std::max(characters, 0), ' ');
    return blanks;
}

}  // namespace

std::string render(const Diagnostic& diagnostic, std::string_view severity) {
    std::string text = fmt::format("{}: {}", severity, diagnostic.message);
    if (const auto& at = diagnostic.location) {
        // A flag is a place too, but has no lines.
        text = at->line == 0 ? fmt::format("{}: {}", at->file, text)
                             : fmt::format("{}:{}:{}: {}", at->file, at->line, at->column, text);
        if (!at->line_text.empty()) {
            const std::string number = fmt::format("{:4}", at->line);
            text +=
                fmt::format("\n{} | {}\n{} | {}^{}", number, at->line_text, std::string(number.size(), ' '),
                            blanks_under(at->line_text, at->column - 1), std::string(std::max(at->length - 1, 0), '~'));
        }
    }
    for (const std::string& note : diagnostic.notes) text += "\n  note: " + note;
    return text;
}

Error::Error(Diagnostic diagnostic) : Error(std::vector{std::move(diagnostic)}) {}

Error::Error(std::vector<Diagnostic> diagnostics)
    : std::runtime_error(join_as(
          diagnostics, [](const Diagnostic& each) { return render(each); }, "\n")),
      diagnostics_(std::move(diagnostics)) {}

void throw_error(std::string message) {
    throw Error(Diagnostic{std::move(message)});
}

std::vector<std::string> nearest(std::string_view word, std::span<const std::string> candidates, size_t most) {
    constexpr size_t longest_typed = 1000;  // Comparing two words takes the product of their lengths.
    if (word.size() > longest_typed) return {};
    const size_t limit = std::max<size_t>(2, word.size() / 3);
    std::vector<std::pair<size_t, std::string>> ranked;
    for (const std::string& candidate : candidates) {
        if (word.size() > candidate.size() + limit || candidate.size() > word.size() + limit) continue;
        if (const size_t edits = distance(word, candidate); edits <= limit) ranked.emplace_back(edits, candidate);
    }
    std::ranges::sort(ranked);
    std::vector<std::string> near;
    for (auto& [edits, candidate] : ranked)
        if (near.size() < most && (near.empty() || near.back() != candidate)) near.push_back(std::move(candidate));
    return near;
}

std::vector<std::string> suggest(std::string_view word, std::span<const std::string> candidates) {
    std::vector<std::string> notes = nearest(word, candidates);
    for (std::string& note : notes) note = fmt::format("did you mean \"{}\"?", note);
    return notes;
}

std::string join(std::span<const std::string> words, std::string_view separator) {
    std::string text;
    for (const std::string& word : words) {
        if (&word != words.data()) text += separator;
        text += word;
    }
    return text;
}

}  // namespace Mln
