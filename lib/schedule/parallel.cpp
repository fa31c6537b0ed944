#include "schedule/parallel.hpp"

#include <algorithm>

#include "schedule/cpu_strategy.hpp"

namespace Mln {
namespace {

/// Outer loops are joined until there are so many iterations that 64 threads can even out.
constexpr int64_t enough_iterations = 512;
/// A loop around another of the nest takes a division for each of its iterations, which must be worth that.
constexpr double least_row_cycles = 500;
/// Blocks of rows are at least so many iterations, which share the weights while those are in the L1 cache.
constexpr int64_t least_block = 4;
constexpr int64_t most_blocks = 16;

double cycles_at_most(const Schedule& s, ElementId loop) {
    const Ranges ranges = locate(s.kernel(), loop).scope.inside(s.statement(loop)).ranges;
    return most_cycles(cycles_of(s.loop(loop), ranges), ranges);
}

/// The maps from this one inwards that threads could share as one range.
Loops joinable(const Schedule& s, ElementId outermost) {
    Loops maps;
    for (const ElementId loop : s.nest(outermost, LoopKind::Map)) {
        const auto bounds_it = [&](ElementId outer) { return bounds(s.loop(outer), s.loop(loop)); };
        if (s.loop(loop).binding != Binding::Serial || std::ranges::any_of(maps, bounds_it)) break;
        maps.push_back(loop);
    }
    return maps;
}

/// The buffers that a stage touches.
struct Footprint {
    std::vector<Shape> weight_reads;  ///< The subscripts of the largest constant.
    int64_t weight_bytes = 0, other_bytes = 0;
};

Footprint footprint_of(const Schedule& s, ElementId stage) {
    Footprint footprint;
    std::set<std::string> seen;
    std::string weights;
    for (const Occurrence& access : s.accesses(stage)) {
        const KernelBuffer& buffer = *access.scope.buffers.at(access.access->buffer);
        if (seen.insert(buffer.name).second) {
            const int64_t bytes = access.scope.ranges.upper_bound(bytes_of(buffer.dtype, buffer.shape)).value_or(0);
            if (buffer.role != Role::Constant) {
                footprint.other_bytes += bytes;
            } else if (bytes > footprint.weight_bytes) {
                footprint = {{}, bytes, footprint.other_bytes};
                weights = buffer.name;
            }
        }
        if (buffer.name == weights) footprint.weight_reads.push_back(access.access->indices);
    }
    return footprint;
}

/// Whether the loop is over blocks already, with a loop over their tiles inside.
bool holds_more_rows(const Schedule& s, ElementId loop) {
    const auto is_serial_map = [&](ElementId inner) {
        return s.loop(inner).kind == LoopKind::Map && s.loop(inner).binding == Binding::Serial;
    };
    return std::ranges::any_of(outermost_loops(s.loop(loop).body), is_serial_map);
}

/// Threads that divide a layer by its columns each read all the input, half of which another core has just written,
/// and write next to each other. Where every core can keep the weights, they divide the rows instead. Each then finds
/// in its own cache what it wrote in the kernel before. Gives the outermost loop.
ElementId put_rows_first(Schedule& s, const Loops& maps) {
    const Footprint footprint = footprint_of(s, maps.front());
    if (footprint.weight_bytes > std::min(CpuTraits{}.l2_bytes, 2 * footprint.other_bytes)) return maps.front();
    const auto is_rows = [&](ElementId loop) {
        const auto follows = [&](const Index& subscript) { return subscript.uses(s.loop(loop).variable); };
        return std::ranges::none_of(footprint.weight_reads,
                                    [&](const Shape& subscripts) { return std::ranges::any_of(subscripts, follows); });
    };
    const auto rows = std::ranges::find_if(maps, [&](ElementId loop) { return s.most(loop) > 1 && is_rows(loop); });
    const auto is_single = [&](ElementId loop) { return s.most(loop) <= 1; };
    if (rows == maps.end() || std::all_of(maps.begin(), rows, is_single)) return maps.front();

    ElementId blocks = *rows;
    if (!holds_more_rows(s, *rows)) {
        const int64_t half = pieces(s.most(*rows), 2);
        const int64_t size = std::min(half, std::max(least_block, s.least(*rows) / most_blocks));
        if (size > 1) blocks = s.tile(*rows, size);
    }
    s.reorder(chain({{blocks}, Loops(maps.begin(), rows)}));
    return blocks;
}

}  // namespace

void parallelize(Schedule& s, Loops maps, double least_work) {
    if (maps.empty()) return;
    const double cycles = cycles_at_most(s, maps.front());
    if (cycles < least_work) return;
    maps = joinable(s, maps.front());
    if (maps.empty()) return;
    int64_t least = 1;
    double row_cycles = cycles;
    for (const ElementId loop : joinable(s, put_rows_first(s, maps))) {
        if (least >= enough_iterations || row_cycles < least_row_cycles || !s.attempt(OMPTransform{loop})) break;
        least *= std::max<int64_t>(s.least(loop), 1);
        row_cycles /= static_cast<double>(std::max<int64_t>(s.most(loop), 1));
    }
}

}  // namespace Mln
