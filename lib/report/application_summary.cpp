#include "report/application_summary.hpp"

#include "artifact/members.hpp"

namespace Mln {

std::optional<ApplicationSummary> summary_of(const Application& application) {
    if (application.empty()) return std::nullopt;
    ApplicationSummary summary{std::string(name_of(application.entry)), application.native_entry};
    if (const auto& orchestration = application.orchestration)
        summary.parts = {{"orchestration", "WebAssembly", std::ssize(orchestration->wasm)},
                         {"orchestration", "machine code", std::ssize(orchestration->library)}};
    for (const auto& [name, bytes] : application.providers)
        summary.parts.push_back({"provider", name, std::ssize(bytes)});
    for (const auto& [name, bytes] : application.assets) summary.parts.push_back({"asset", name, std::ssize(bytes)});
    return summary;
}

}  // namespace Mln
