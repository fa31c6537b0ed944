#include "report/placement_summary.hpp"

#include <algorithm>

#include "support/lexer.hpp"

namespace Mln {
namespace {

bool falls_back(const Metadata::Call& call) {
    return !call.fallback.empty();
}

std::string summary_of(const Metadata::Entrypoint& entry, const std::optional<Metadata::Gpu>& gpu) {
    if (!gpu && std::ranges::none_of(entry.calls, falls_back)) return "";
    const auto on_gpu = std::ranges::count(entry.calls, Device::Cuda, &Metadata::Call::device);
    std::string text =
        fmt::format("{}: {} of {} calls on {}\n", entry.name, on_gpu, entry.calls.size(), gpu ? text_of(*gpu) : "cuda");
    for (const Metadata::Call& call : entry.calls)
        if (falls_back(call))
            text += fmt::format("  {} falls back to the CPU: {}\n", join_as(call.origins, quote), call.fallback);
    for (const Metadata::Transfer& transfer : entry.transfers)
        text += fmt::format("  {} is copied to the {}: {} bytes\n", quote(transfer.value),
                            transfer.to == Device::Cuda ? "GPU" : "host", transfer.bytes);
    return text;
}

}  // namespace

std::string placement_summary(const Metadata& metadata) {
    std::string text;
    for (const Metadata::Entrypoint& entry : metadata.entrypoints) text += summary_of(entry, metadata.gpu);
    return text;
}

}  // namespace Mln
