// `mlnc cost --against`: what differs between two models once they are transformed.
#pragma once

#include "cost/views.hpp"

namespace Mln::Cost {

/// One for each of `columns`.
using Counts = std::array<long double, columns.size()>;

/// What a comparison takes from the JSON of a model's cost, whether that is fresh or was saved.
struct Snapshot {
    struct Entry {
        std::string name;
        Counts total{};
        std::vector<std::string> paths;
        std::map<std::string, Counts> modules;
    };

    std::string conditions;  ///< The dimensions' bounds and the machines, which the figures depend on.
    size_t depth = SIZE_MAX;
    std::vector<Entry> entrypoints;
};

/// Throws Error, with the name of the file, if the text is not what `as_json` gives.
Snapshot parse_snapshot(std::string_view text, const std::string& file);

struct Changes {
    /// What a module lacks on one side is zeros there.
    struct Change {
        std::string path;
        Counts baseline{}, now{};
    };
    struct Entry {
        std::string name;
        Change total;
        std::vector<Change> modules;  ///< Those that differ, and those around them, in the order of the tree.
    };

    std::vector<Entry> entrypoints;
    std::vector<std::string> notes;
};

Changes changes_from(const Snapshot& baseline, const Snapshot& now);

std::string as_text(const Changes& changes, std::optional<size_t> depth);
std::string as_json(const Changes& changes, std::optional<size_t> depth);

/// Throws Error if a total of any entrypoint has grown by more than that share.
void limit_increase(const Changes& changes, double share);

}  // namespace Mln::Cost
