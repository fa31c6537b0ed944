#include "report/page/listings.hpp"

#include "report/page/history.hpp"

namespace Mln {
namespace {

/// Both are lines of the text.
std::string_view from_to(std::string_view text, std::string_view first, std::string_view last) {
    return text.substr(first.data() - text.data(), last.data() - first.data() + last.size());
}

}  // namespace

Listings split_assembly(std::string_view assembly) {
    constexpr std::string_view directive = "\t.type\t";
    Listings listings;
    std::string_view symbol, first, previous;
    for (const std::string_view line : lines_of(assembly)) {
        if (line.starts_with(directive) && line.ends_with("function")) {
            first = line;
            symbol = line.substr(directive.size(), line.find(',') - directive.size());
        } else if (line.starts_with(".Lfunc_end") && !symbol.empty()) {
            listings[symbol.substr(0, symbol.find('.'))].push_back({symbol, from_to(assembly, first, previous)});
            symbol = {};
        }
        previous = line;
    }
    return listings;
}

Listings split_ptx(std::string_view ptx) {
    constexpr std::string_view directive = ".visible .entry ";
    Listings listings;
    std::string_view symbol, first;
    for (const std::string_view line : lines_of(ptx)) {
        if (line.starts_with(directive)) {
            first = line;
            symbol = line.substr(directive.size(), line.find('(') - directive.size());
        } else if (line == "}" && !symbol.empty()) {
            listings[symbol.substr(0, symbol.rfind("_launch"))].push_back({symbol, from_to(ptx, first, line)});
            symbol = {};
        }
    }
    return listings;
}

}  // namespace Mln
