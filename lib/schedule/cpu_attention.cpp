// The lowering has chosen tiles that stay in the first cache, so nothing is packed or blocked here. Each nest only gets
// its vectors and registers, and what streams through it from memory is asked for ahead.
#include "schedule/cpu_attention.hpp"

#include <algorithm>
#include <bit>

namespace Mln {
namespace {

constexpr int64_t line_bytes = 64;
/// A loop of at least this many rows streams through them, and asks for the row that is so many bytes on.
constexpr int64_t least_streamed_rows = 32, prefetch_bytes = 4096;
/// Of a register tile. Half the registers hold its sums.
constexpr int64_t usual_rows = 4, most_rows = 8;
constexpr int64_t unrolled_moves = 8;

/// The address of an access in the first iteration of each loop within `rows`.
Index row_start(const Occurrence& access, ElementId rows) {
    Index address = address_of(*access.scope.buffers.at(access.access->buffer), access.access->indices);
    for (auto inner = access.scope.loops.rbegin(); (*inner)->id != rows; ++inner)
        address = address.substitute({{(*inner)->as<Loop>()->variable, (*inner)->as<Loop>()->begin}});
    return address;
}

/// A chunk of keys is too short for the processor to notice the stream, and is left for its values just when it would.
void prefetch_rows(Schedule& s, ElementId rows) {
    if (s.most(rows) < least_streamed_rows) return;
    std::map<std::string, SoftwarePrefetch> requests;
    for (const Occurrence& access : s.accesses(rows)) {
        const KernelBuffer& buffer = *access.scope.buffers.at(access.access->buffer);
        const int64_t stride = s.stride(access, rows).value_or(0).constant().value_or(0);
        const int64_t bytes = bits_of(buffer.dtype) / 8;
        if (buffer.role != Role::Input || stride * bytes < line_bytes / 2 || stride * bytes > prefetch_bytes) continue;
        for (int64_t done = 0; done < stride * bytes; done += line_bytes) {
            const Index offset = row_start(access, rows) + (prefetch_bytes + done) / bytes;
            requests.try_emplace(buffer.name + " " + offset.text(), SoftwarePrefetch{rows, buffer.name, offset});
        }
    }
    for (const auto& [text, request] : requests) s.attempt(request);
}

/// Whether no access is known to leap from one iteration to the next. Those of a decode may have no stride.
bool lies_along(const Schedule& s, ElementId loop, std::optional<Use> only = {}) {
    return std::ranges::all_of(s.accesses(loop), [&](const Occurrence& access) {
        const Index stride = s.stride(access, loop).value_or(1);
        return (only && access.use != *only) || stride == 0 || stride == 1;
    });
}

/// The reduction of `map column { allocate sum; sum = 0; reduce { ... }; ... }`, if vectors can run along the columns.
ElementId reduction_down(const Schedule& s, ElementId column) {
    const Block& body = s.loop(column).body;
    const Loops inner = loops_in(body);
    const bool has_form = inner.size() == 1 && body.size() > 3 && body[0].as<Allocate>() && body[2].id == inner[0] &&
                          s.loop(inner[0]).kind == LoopKind::Reduce && loops_in(s.loop(inner[0]).body).empty();
    return has_form && lies_along(s, column) ? inner[0] : no_loop;
}

void keep_sums_in_registers(Schedule& s, TileLoops loops, ElementId reduction, const CpuTraits& cpu) {
    const int64_t lanes = cpu.lanes(DType::Float32), all_rows = s.most(loops.row);
    const int64_t rows = all_rows <= most_rows ? all_rows : usual_rows;
    const auto vectors = std::bit_floor<uint64_t>(std::clamp<int64_t>(cpu.vector_registers / 2 / rows, 1, 4));
    const ElementId row_tiles = s.tile(loops.row, rows);
    const ElementId column_tiles = s.tile(loops.column, static_cast<int64_t>(vectors) * lanes);
    s.reorder(chain({{column_tiles, row_tiles, loops.row, loops.column}}));
    const RegisterTile tile = hoist_reduction(s, loops, {reduction});
    prefetch_rows(s, reduction);
    for (const TileLoops& part : {tile.clear, tile.update, tile.finish}) {
        s.attempt(VectorizeTransform{part.column, lanes});
        s.unroll(part.row);
    }
}

/// Scattering a vector is slower than moving its elements one by one.
void schedule_moves(Schedule& s, ElementId loop, const CpuTraits& cpu) {
    if (lies_along(s, loop, Use::Write)) {
        s.attempt(VectorizeTransform{loop, cpu.lanes(DType::Float32)});
        return;
    }
    s.tile(loop, unrolled_moves);
    s.attempt(UnrollTransform{loop});
}

void schedule_nests(Schedule& s, const Loops& nests, const CpuTraits& cpu) {
    for (const ElementId nest : nests) {
        const Loops maps = s.nest(nest, LoopKind::Map);
        const ElementId last = maps.empty() ? nest : maps.back();
        const ElementId row = maps.size() > 1 ? maps.end()[-2] : no_loop;
        if (const Loops inner = loops_in(s.loop(last).body); inner.empty()) {
            if (row != no_loop) prefetch_rows(s, row);
            schedule_moves(s, last, cpu);
        } else if (const ElementId reduction = maps.empty() ? no_loop : reduction_down(s, last); reduction != no_loop) {
            keep_sums_in_registers(s, {row, last}, reduction, cpu);
        } else {
            if (!maps.empty()) prefetch_rows(s, last);
            schedule_nests(s, inner, cpu);
        }
    }
}

}  // namespace

bool works_in_tiles(const Schedule& s, ElementId stage) {
    const Loops maps = s.nest(stage, LoopKind::Map);
    return !maps.empty() && std::ranges::any_of(s.loop(maps.back()).body, [](const Statement& statement) {
        const auto* allocate = statement.as<Allocate>();
        return allocate && allocate->buffer.space == MemorySpace::Private && !allocate->buffer.shape.empty();
    });
}

Loops schedule_tiles(Schedule& s, ElementId stage, const CpuTraits& cpu) {
    Loops maps = s.nest(stage, LoopKind::Map);
    schedule_nests(s, loops_in(s.loop(maps.back()).body), cpu);
    return maps;
}

}  // namespace Mln
