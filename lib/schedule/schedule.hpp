// The loop transformations as a strategy likes to say them, and the questions that it asks about loops.
#pragma once

#include <array>

#include "loop/transformations.hpp"
#include "loop/walk.hpp"
#include "schedule/choices.hpp"

namespace Mln {

/// Stands for a loop that was not needed, such as one over a single tile. Steps on it do nothing.
inline constexpr ElementId no_loop = 0;

using Loops = std::vector<ElementId>;

/// How many of that size cover the whole.
constexpr int64_t pieces(int64_t whole, int64_t size) {
    return (whole + size - 1) / size;
}

/// The lists one after another, without no_loop.
Loops chain(std::initializer_list<Loops> lists);

/// The loops among a block's own statements.
Loops loops_in(const Block& block);
/// Those, and the ones in its branches.
Loops outermost_loops(const Block& block);

/// References that it hands out last until the next step.
class Schedule {
public:
    /// Without `choices`, every decision goes the strategy's own way.
    explicit Schedule(Recorder<Kernel>& recorder, Choices* choices = nullptr)
        : recorder_(recorder), choices_(choices) {}

    const Kernel& kernel() const { return recorder_.ir(); }
    const Statement& statement(ElementId id) const { return *find_statement(kernel(), id); }
    const Loop& loop(ElementId id) const { return *statement(id).as<Loop>(); }
    Index variable(ElementId id) const { return id == no_loop ? 0 : Index::variable(loop(id).variable); }
    Index extent(ElementId id) const { return id == no_loop ? 1 : loop(id).extent(); }
    /// Bounds on a loop's trip count.
    int64_t most(ElementId id) const;
    int64_t least(ElementId id) const;
    /// About how many statements one iteration of a loop runs, at most.
    double work(ElementId id) const;
    /// The loops of one kind that are perfectly nested from `id` inwards.
    Loops nest(ElementId id, LoopKind kind) const;
    /// How many elements an access moves on with each iteration of a loop, if that is always the same.
    std::optional<Index> stride(const Occurrence& access, ElementId id) const;
    /// The reads and writes inside a statement, but for those of temporaries allocated there.
    std::vector<Occurrence> accesses(ElementId id) const;

    template <typename T>
    auto apply(const T& step) {
        return recorder_.apply(step);
    }
    /// For steps that are only worth having: says whether it applied.
    template <typename T>
    bool attempt(const T& step) {
        return !recorder_.try_apply(step);
    }
    template <typename T>
    bool allows(const T& step) const {
        return !recorder_.check(step);
    }

    /// A choice point. Gives the position of the alternative to take; the first is the strategy's own.
    size_t choose_among(const std::string& kind, std::vector<Alternative> alternatives) const;
    /// The same for a number. `others` are in the order in which they are worth trying; those below 1 do not count.
    int64_t choose(const std::string& kind, int64_t own, const std::vector<int64_t>& others) const;
    /// The same for whether to do something.
    bool decide(const std::string& kind, bool own) const;

    /// Gives the loop over tiles, or no_loop if one tile holds everything.
    ElementId tile(ElementId id, int64_t size);
    /// Brings perfectly nested loops into this order.
    void reorder(const Loops& order);
    /// Gives the one loop that takes the place of these.
    ElementId collapse(const Loops& loops);
    /// Gives the second loop, which starts at `child`.
    ElementId distribute(ElementId id, ElementId child);
    void unroll(ElementId id);

private:
    Recorder<Kernel>& recorder_;
    Choices* choices_;
};

/// The buffer that a stage fills.
std::string target_of(const Schedule& s, ElementId stage);

/// The loops over a tile's rows and columns, in one of the three nests that clear, update and finish it.
struct TileLoops {
    ElementId row, column;
};

struct RegisterTile {
    TileLoops clear, update, finish;
};

/// Turns the scalar accumulator into a block, and moves the reduction around the loops over that block.
RegisterTile hoist_reduction(Schedule& s, TileLoops loops, const Loops& reduction);
/// The same for a block of any rank. Gives the loops that clear, update and finish it.
std::array<Loops, 3> hoist_over(Schedule& s, const Loops& tile, const Loops& reduction);

}  // namespace Mln
