#include "cache.hpp"

#include <CLI/CLI.hpp>

#include "json.hpp"
#include "support/cache/store.hpp"
#include "support/cache_folder.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

std::string megabytes(uint64_t bytes) {
    return fmt::format("{:.1f} MB", static_cast<double>(bytes) / 1e6);
}

std::string as_text() {
    std::string rows;
    uint64_t total = 0;
    for (const CacheKind kind : cache_kinds) {
        const auto [entries, bytes] = store_usage(kind);
        rows += fmt::format("\n  {:<9}{:>8} entries{:>13}{}", name_of(kind), entries, megabytes(bytes),
                            is_cached(kind) ? "" : "  (off)");
        total += bytes;
    }
    return fmt::format("{}: {} of at most {}{}", cache_folder().string(), megabytes(total), megabytes(cache_limit()),
                       rows);
}

std::string as_json() {
    Json json{{"format_version", 1}, {"folder", cache_folder().string()}, {"limit_bytes", cache_limit()}};
    for (const CacheKind kind : cache_kinds) {
        const auto [entries, bytes] = store_usage(kind);
        json["kinds"][std::string(name_of(kind))] = {{"on", is_cached(kind)}, {"entries", entries}, {"bytes", bytes}};
    }
    return indented_text(json);
}

}  // namespace

void add_cache(CLI::App& program) {
    CLI::App& command = *program.add_subcommand("cache", "Show what the build cache holds, or clear it");
    const CLI::Option* clear = command.add_flag("--clear")->description("Remove every entry first");
    const CLI::Option* json = command.add_flag("--json")->description("Print the result as JSON");
    command.callback([=] {
        if (*clear) clear_store();
        print(*json ? as_json() : as_text());
    });
}

}  // namespace Mln
