// The parts of an application, as the report and `mlnc inspect` list them.
#pragma once

#include <cstdint>

#include "artifact/application.hpp"

namespace Mln {

struct ApplicationSummary {
    struct Part {
        std::string kind;  ///< "orchestration", "provider" or "asset".
        std::string name;
        std::optional<int64_t> bytes;  ///< Known once it is built.
    };

    std::string entry;         ///< "graph", "native" or "orchestration".
    std::string native_entry;  ///< For "native", the function.
    std::vector<Part> parts;
};

/// None for an empty application.
std::optional<ApplicationSummary> summary_of(const Application& application);

/// The JSON library finds it by its argument. As a template, it keeps that library out of this header.
template <typename Json>
void to_json(Json& json, const ApplicationSummary& summary) {
    json["entry"] = summary.entry;
    if (!summary.native_entry.empty()) json["native_entry"] = summary.native_entry;
    for (const auto& [kind, name, bytes] : summary.parts) {
        json["parts"].push_back({{"kind", kind}, {"name", name}});
        if (bytes) json["parts"].back()["bytes"] = *bytes;
    }
}

}  // namespace Mln
