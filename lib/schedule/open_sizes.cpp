#include "schedule/open_sizes.hpp"

#include <algorithm>

#include "loop/transformations/versions.hpp"
#include "loop/walk.hpp"

namespace Mln {
namespace {

/// An unrolled loop that would test its count in each step of a reduction. Those in branches are not this block's.
ElementId find_ragged_rows(const Block& block, bool in_reduction) {
    for (const Statement& statement : block) {
        const auto* loop = statement.as<Loop>();
        if (!loop) continue;
        if (in_reduction && loop->binding == Binding::Unroll && loop->kind == LoopKind::Map && !loop->end.constant())
            return statement.id;
        if (const ElementId found = find_ragged_rows(loop->body, in_reduction || loop->kind == LoopKind::Reduce))
            return found;
    }
    return 0;
}

}  // namespace

void add_hot_versions(Recorder<Kernel>& recorder, const HotSizes& hot) {
    std::vector<FixDimensions> versions(1);
    for (const Dimension& dimension : recorder.ir().dimensions) {
        const auto listed = hot.find(dimension.name);
        std::vector<FixDimensions> longer;
        for (const FixDimensions& version : versions)
            for (const int64_t size : listed == hot.end() ? std::vector{FixDimensions::open} : listed->second)
                longer.emplace_back(version).sizes.push_back(size);
        versions = std::move(longer);
    }
    for (const FixDimensions& version : versions) recorder.try_apply(version);
}

void add_remainder_cases(Recorder<Kernel>& recorder) {
    if (recorder.ir().dimensions.empty()) return;
    std::vector<RemainderCases> steps;
    walk(recorder.ir().body, [&](const Statement& statement) {
        if (const auto* branch = statement.as<If>())
            if (const ElementId rows = find_ragged_rows(branch->else_block, false))
                steps.push_back({statement.id, rows});
    });
    for (const RemainderCases& step : steps) recorder.try_apply(step);
}

}  // namespace Mln
