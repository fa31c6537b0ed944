#include "runtime/simulator/history.hpp"

#include <bit>

namespace Mln::Simulator {

void History::Page::refine(size_t boundary) {
    const auto finer_shift = static_cast<uint32_t>(std::countr_zero(boundary));
    std::vector<Uses> finer(page_bytes >> finer_shift);
    if (!records.empty())
        for (size_t i = 0; i < finer.size(); ++i) finer[i] = records[i >> (shift - finer_shift)];
    records = std::move(finer);
    shift = finer_shift;
    mask = (1U << shift) - 1;
}

}  // namespace Mln::Simulator
