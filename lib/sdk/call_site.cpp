#include <mln/sdk/call_site.hpp>

#include <algorithm>
#include <fstream>

#include "support/diagnostic.hpp"

namespace Mln::Sdk {
namespace {

/// The SDK's headers and ready-made modules make calls too, but their lines would not help a package's author.
bool is_part_of_sdk(std::string_view file) {
    constexpr std::string_view self = __FILE__, library = self.substr(0, self.rfind("sdk/"));
    return file.starts_with(library) || file.find("include/mln/sdk/") != std::string_view::npos;
}

/// Compilers disagree on the column of a call, so this is all of the line, if the file can still be read.
Location location_of(const char* file, int line) {
    std::ifstream source(file);
    std::string text;
    for (int number = 0; number < line; ++number)
        if (!std::getline(source, text)) return {file, line, 1};
    text.erase(text.find_last_not_of(" \t\r") + 1);
    const auto indent = static_cast<int>(std::min(text.find_first_not_of(" \t"), text.size()));
    const auto characters = std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
    return {file, line, indent + 1, static_cast<int>(characters) - indent, text};
}

}  // namespace

void CallSite::rethrow() const {
    try {
        throw;
    } catch (const Error& error) {
        if (is_part_of_sdk(file_)) throw;
        Diagnostic cause = error.diagnostics().front();
        if (!cause.location)
            cause.location = location_of(file_, line_);
        else if (cause.location->file != file_ || cause.location->line != line_)
            cause.notes.push_back(fmt::format("called from {}:{}", file_, line_));
        throw Error(std::move(cause));
    }
}

}  // namespace Mln::Sdk
