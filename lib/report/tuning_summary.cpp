#include "report/tuning_summary.hpp"

#include <algorithm>
#include <span>

#include "support/diagnostic.hpp"

namespace Mln {
namespace {

/// The report has them all.
constexpr size_t most_names = 8;

std::string line_of(std::string_view title, std::span<const TuningSummary::Kernel> kernels) {
    if (kernels.empty()) return "";
    const size_t shown = std::min(kernels.size(), most_names);
    return fmt::format("\n  {}: {}{}", title, join_as(kernels.first(shown), label_of),
                       shown < kernels.size() ? fmt::format(" and {} more", kernels.size() - shown) : "");
}

}  // namespace

std::string label_of(const TuningSummary::Kernel& kernel) {
    return (kernel.name.empty() ? kernel.hash : kernel.name) + (kernel.cpu.empty() ? "" : " on " + kernel.cpu);
}

std::string text_of(const TuningSummary& summary) {
    const size_t cached = summary.from_cache.size(), tuned = summary.from_file.size() + cached;
    return fmt::format("{} of {} kernels take tuned steps{}", tuned,
                       tuned + summary.rejected.size() + summary.untuned.size(),
                       cached > 0 ? fmt::format(", {} from the cache", cached) : "") +
           line_of("not tuned", summary.untuned) + line_of("rejected", summary.rejected) +
           line_of("stale entries, which match no kernel", summary.stale);
}

}  // namespace Mln
