#include "schedule/vector_loops.hpp"

#include <algorithm>

#include "schedule/parallel.hpp"
#include "schedule/seams.hpp"
#include "schedule/vector_blocks.hpp"

namespace Mln {
namespace {

/// A reduction or a long formula in this many vectors at once does not wait for its own results.
constexpr int64_t interleaved_vectors = 4;

/// Whether the loop only stores what it works out in integers of up to 16 bits, as a copy of codes does.
bool is_narrow(const Schedule& s, ElementId loop) {
    bool narrow = true;
    walk(s.loop(loop).body, [&](const Statement& statement) {
        narrow = narrow && statement.as<Store>();
        for_each_expr(statement, [&](const Expr& expr) {
            narrow = narrow && !is_float(expr.dtype) && expr.dtype != DType::Bool && bits_of(expr.dtype) <= 16;
        });
    });
    const auto in_a_row = [&](const Occurrence& access) { return s.stride(access, loop) == 1; };
    return narrow && std::ranges::all_of(s.accesses(loop), in_a_row);
}

/// As many as the widest type that the loop touches allows.
int64_t lanes_for(const Schedule& s, ElementId loop, const CpuTraits& cpu) {
    int64_t lanes = cpu.lanes(is_narrow(s, loop) && !cpu.is_small ? DType::Int8 : DType::Float32);
    for (const Occurrence& access : s.accesses(loop))
        if (s.stride(access, loop) != 0)
            lanes = std::min(lanes, cpu.lanes(access.scope.buffers.at(access.access->buffer)->dtype));
    return lanes;
}

/// Several vectors' worth of lanes, if the loop is long enough to fill them.
int64_t interleaved(const Schedule& s, ElementId loop, int64_t lanes) {
    return s.most(loop) >= 4 * interleaved_vectors * lanes ? interleaved_vectors * lanes : lanes;
}

/// Whether each access goes on from one iteration of `outer` to the next just as it does within `inner`.
bool runs_on(const Schedule& s, ElementId outer, ElementId inner) {
    const auto varies = [&](const Index& index) {
        return index.uses(s.loop(outer).variable) || index.uses(s.loop(inner).variable);
    };
    bool plain = true;
    walk(s.loop(inner).body, [&](const Statement& statement) {
        plain = plain && !statement.as<LetIndex>() && !statement.as<If>();
        for_each_expr(statement,
                      [&](const Expr& expr) { plain = plain && std::ranges::none_of(expr.indices, varies); });
    });
    return plain && s.allows(MapCollapse{outer, 2}) &&
           std::ranges::all_of(s.accesses(inner), [&](const Occurrence& access) {
               const std::optional<Index> stride = s.stride(access, inner);
               return stride && s.stride(access, outer) == *stride * s.extent(inner);
           });
}

/// Whether the loop checks an index, quantises, or computes one of the functions that take a long chain of dependent
/// instructions.
bool has_long_chain(const Schedule& s, ElementId loop) {
    bool found = false;
    walk(s.loop(loop).body, [&](const Statement& statement) {
        found = found || statement.as<LetIndex>();
        for_each_expr(statement, [&](const Expr& expr) {
            found = found || (expr.op >= Op::Exp && expr.op <= Op::Cos) || expr.op == Op::Round;
        });
    });
    return found;
}

/// Makes the innermost map, and then the one around it, as long as memory allows.
Loops join_runs(Schedule& s, Loops maps) {
    for (const int64_t depth : {0, 1}) {
        while (std::ssize(maps) >= depth + 2 && runs_on(s, maps.end()[-2 - depth], maps.end()[-1 - depth])) {
            s.collapse({maps.end()[-2 - depth], maps.end()[-1 - depth]});
            maps.erase(maps.end() - 1 - depth);
        }
    }
    return maps;
}

/// Makes the longest run that memory allows into one vector loop. Gives the maps around it.
Loops vectorize_run(Schedule& s, Loops maps, const CpuTraits& cpu) {
    maps = join_runs(s, std::move(maps));
    if (const std::optional<Loops> around = vectorize_in_blocks(s, maps, cpu)) return *around;
    const ElementId inner = maps.back();
    maps.pop_back();
    const int64_t lanes = lanes_for(s, inner, cpu);
    if (maps.empty()) maps = chain({{s.tile(inner, static_cast<int64_t>(least_task_work))}});
    if (s.most(inner) < 4)
        s.unroll(inner);
    else
        s.attempt(VectorizeTransform{inner, has_long_chain(s, inner) ? interleaved(s, inner, lanes) : lanes});
    return maps;
}

/// Gives the maps around the longest piece.
Loops vectorize_pieces(Schedule& s, const Loops& pieces, const CpuTraits& cpu) {
    const ElementId longest = std::ranges::max(pieces, {}, [&](ElementId piece) { return s.most(piece); });
    Loops maps;
    for (const ElementId piece : pieces)
        if (Loops around = vectorize_run(s, s.nest(piece, LoopKind::Map), cpu); piece == longest)
            maps = std::move(around);
    return maps;
}

}  // namespace

Loops schedule_elementwise(Schedule& s, Loops maps, const CpuTraits& cpu) {
    maps = join_runs(s, std::move(maps));
    if (const std::optional<Loops> around = vectorize_in_blocks(s, maps, cpu)) return *around;
    const int64_t long_run = interleaved_vectors * cpu.lanes(DType::Float32);
    if (maps.size() == 1) return vectorize_pieces(s, split_at_seams(s, maps.front()), cpu);
    int64_t run = 1;
    for (size_t depth = maps.size() - 1; depth > 0 && run < long_run; run *= s.most(maps[depth--])) {
        const Loops pieces = split_at_seams(s, maps[depth]);
        if (pieces.size() == 1) continue;
        vectorize_pieces(s, pieces, cpu);
        maps.resize(depth);
        return maps;
    }
    return vectorize_run(s, std::move(maps), cpu);
}

void schedule_reductions(Schedule& s, ElementId stage, const CpuTraits& cpu) {
    Loops reductions;
    walk({&s.statement(stage), 1}, [&](const Statement& each) {
        if (each.as<Loop>() && each.as<Loop>()->kind == LoopKind::Reduce) reductions.push_back(each.id);
    });
    for (const ElementId loop : reductions) {
        // Loops that run on through memory leave one ragged end, not one for each row.
        if (!find_statement(s.kernel(), loop)) continue;
        for (Loops nest; (nest = s.nest(loop, LoopKind::Reduce)).size() > 1 && runs_on(s, nest.end()[-2], nest.back());)
            s.collapse({nest.end()[-2], nest.back()});
        const auto in_a_row = [&](const Occurrence& access) {
            return s.stride(access, loop) == 0 || s.stride(access, loop) == 1;
        };
        const int64_t lanes = lanes_for(s, loop, cpu);
        if (2 * s.most(loop) <= lanes || s.most(loop) < 4 || !std::ranges::all_of(s.accesses(loop), in_a_row)) continue;
        s.attempt(VectorizeTransform{loop, interleaved(s, loop, lanes)});
    }
}

}  // namespace Mln
