#include "loop/strides.hpp"

#include "loop/walk.hpp"

namespace Mln {

Interval interval_of(const Loop& loop) {
    return loop.stride > 0 ? Interval{loop.begin, loop.end - 1} : Interval{loop.end + 1, loop.begin};
}

Index trip_count(const Loop& loop) {
    return loop.stride > 0 ? ceil_div(loop.extent(), loop.stride) : ceil_div(-loop.extent(), -loop.stride);
}

std::optional<std::string> require_unit_strides(const Kernel& kernel) {
    std::optional<std::string> reason;
    walk(kernel.body, [&](const Statement& statement) {
        const Loop* loop = statement.as<Loop>();
        if (reason || !loop || loop->stride == 1) return;
        reason = fmt::format("loop {} has the stride {}; take {} on #{} first", loop->variable, loop->stride,
                             loop->stride == -1 ? "LoopRotate" : "LoopUnitStride", statement.id);
    });
    return reason;
}

}  // namespace Mln
