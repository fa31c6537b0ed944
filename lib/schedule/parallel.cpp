#include "schedule/parallel.hpp"

#include <algorithm>

namespace Mln {
namespace {

/// Outer loops are joined until threads have this many iterations to share.
constexpr int64_t enough_iterations = 48;

}  // namespace

void parallelize(Schedule& s, Loops maps, double least_work) {
    if (maps.empty() || s.work(maps[0]) * static_cast<double>(s.most(maps[0])) < least_work) return;
    int64_t count = 1;
    for (int64_t iterations = s.least(maps[0]); count < std::ssize(maps) && iterations < enough_iterations; ++count) {
        if (!s.allows(MapCollapse{maps[0], count + 1})) break;
        iterations *= s.least(maps[count]);
    }
    maps.resize(count);
    if (s.work(maps.back()) * 2 < least_task_work) {
        const ElementId all = s.collapse(maps);
        maps = chain({{s.tile(all, static_cast<int64_t>(least_task_work / std::max(s.work(all), 1.0)))}});
    }
    for (const ElementId loop : maps) s.apply(OMPTransform{loop});
}

}  // namespace Mln
