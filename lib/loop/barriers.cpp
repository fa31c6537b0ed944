#include "loop/barriers.hpp"

#include <algorithm>

#include "loop/edit.hpp"
#include "loop/transformations/common.hpp"

namespace Mln {
namespace {

/// A loop that deals its iterations out to threads.
struct Team {
    ElementId loop;
    unsigned axes;
    bool cooperative;

    bool operator==(const Team&) const = default;
};

/// An access to memory that several threads see.
struct Touch {
    std::string buffer;
    bool writes;
    std::vector<Team> teams;  ///< Around it, outermost first.
    bool by_leader;           ///< Of threads that share an iteration, only the first makes it.
};

using Touches = std::vector<Touch>;

void append(Touches& touches, const Touches& more) {
    touches.insert(touches.end(), more.begin(), more.end());
}

/// What the neighbours of some statements have to reckon with.
struct Summary {
    Touches first, last;  ///< Before their first barrier, and after their last.
    bool waits = false;   ///< They are sure to pass a barrier.
};

/// A barrier that is still to be added.
struct Gap {
    ElementId statement;
    bool at_end_of_loop;  ///< Otherwise it goes before the statement.
    std::string buffer;
};

class GapFinder {
public:
    GapFinder(const Launch& launch, std::vector<Gap>& gaps)
        : axes_(launch.axes()), written_(buffers_written(launch.statements)), gaps_(gaps) {}

    Summary summarize(std::span<const Statement> block, Scope scope) {
        Summary all;
        for (const Statement& statement : block) {
            const Summary next = summarize(statement, scope);
            if (const auto buffer = conflict(all.last, next.first)) {
                gaps_.push_back({statement.id, false, *buffer});
                all = {all.first, {}, true};
            }
            if (!all.waits) append(all.first, next.first);
            if (next.waits) all.last.clear();
            append(all.last, next.last);
            all.waits = all.waits || next.waits;
            scope.pass(statement);
        }
        return all;
    }

private:
    /// Both lie in the same iteration of the teams that are being walked.
    bool in_one_thread(const Touch& a, const Touch& b) const {
        const auto has_cooperation = [](const Touch& touch) {
            return std::ranges::any_of(touch.teams, &Team::cooperative);
        };
        if (has_cooperation(a) || has_cooperation(b)) return std::ranges::any_of(teams_, &Team::cooperative);
        unsigned spread = 0;
        for (const Team& team : teams_) spread |= team.axes;
        return (axes_ & ~spread) == 0 || (a.by_leader && b.by_leader && a.teams == teams_ && b.teams == teams_);
    }

    /// Gives the buffer.
    std::optional<std::string> conflict(const Touches& earlier, const Touches& later) const {
        for (const Touch& a : earlier)
            for (const Touch& b : later)
                if (a.buffer == b.buffer && (a.writes || b.writes) && !in_one_thread(a, b)) return a.buffer;
        return std::nullopt;
    }

    Summary summarize(const Statement& statement, const Scope& scope) {
        if (statement.as<Barrier>()) return {.waits = true};
        if (statement.as<Loop>()) return summarize_loop(statement, scope);
        if (const auto* branch = statement.as<If>()) {
            Summary either = summarize(branch->then_block, scope);
            const Summary other = summarize(branch->else_block, scope);
            append(either.first, other.first);
            append(either.last, other.last);
            either.waits = either.waits && other.waits;
            return either;
        }
        Touches touches;
        for_each_access(statement, [&](const Access& access, Use use) {
            if (scope.buffers.at(access.buffer)->space < MemorySpace::Private && written_.contains(access.buffer))
                touches.push_back({access.buffer, use != Use::Read, teams_});
        });
        // All threads work out the values that a vector loop accumulates, though only the first adds up its lanes.
        const bool stores = std::ranges::any_of(touches, &Touch::writes);
        const bool in_vector = !scope.loops.empty() && scope.loops.back()->as<Loop>()->binding == Binding::Vector;
        const bool all_read = in_vector && statement.as<Accumulate>();
        for (Touch& touch : touches) touch.by_leader = touch.writes || (stores && !all_read);
        return {touches, touches};
    }

    Summary summarize_loop(const Statement& statement, const Scope& scope) {
        const Loop& loop = *statement.as<Loop>();
        const unsigned axes = axes_of(loop);
        if (axes != 0) teams_.push_back({statement.id, axes, loop.binding == Binding::Cooperative});
        Summary body = summarize(loop.body, scope.inside(statement));
        const int64_t at_once = is_thread(loop.binding) ? loop.lanes : 1;
        if (const auto buffer = conflict(carried(loop, body.last), body.first);
            buffer && !is_grid(loop.binding) && !scope.ranges.proves_at_most(loop.extent(), at_once)) {
            gaps_.push_back({statement.id, true, *buffer});
            body = {body.first, {}, true};
        }
        if (axes != 0) teams_.pop_back();
        body.waits = body.waits && scope.ranges.proves_at_most(1, loop.extent());
        return body;
    }

    /// What the next iteration might meet again. That of a map meets only the temporaries, whose memory it reuses.
    static Touches carried(const Loop& loop, Touches touches) {
        if (loop.kind != LoopKind::Map || touches.empty()) return touches;
        std::set<std::string> inner;
        walk(loop.body, [&](const Statement& each) {
            if (each.as<Allocate>()) inner.insert(*declared_name(each));
        });
        std::erase_if(touches, [&](const Touch& touch) { return !inner.contains(touch.buffer); });
        return touches;
    }

    unsigned axes_;
    std::set<std::string> written_;
    std::vector<Team> teams_;
    std::vector<Gap>& gaps_;
};

std::vector<Gap> gaps_in(const Kernel& kernel) {
    std::vector<Gap> gaps;
    for (const Launch& launch : launches_of(kernel)) {
        const bool cooperates = has_binding(launch.statements, Binding::Cooperative);
        if (launch.threads() > 1 || cooperates) GapFinder(launch, gaps).summarize(launch.statements, launch.scope);
    }
    return gaps;
}

}  // namespace

void add_barriers(Kernel& kernel) {
    for (const Gap& gap : gaps_in(kernel)) {
        const Position position = position_of(kernel, gap.statement);
        if (gap.at_end_of_loop)
            position.loop().body.push_back({0, Barrier{}});
        else
            position.insert(0, {{0, Barrier{}}});
    }
    number_statements(kernel);
}

Refusal missing_barrier(const Kernel& kernel) {
    const std::vector<Gap> gaps = gaps_in(kernel);
    if (gaps.empty()) return accepted;
    return refuse("threads would race for {} at #{}", gaps.front().buffer, gaps.front().statement);
}

}  // namespace Mln
