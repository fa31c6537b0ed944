// Edits that lowering and the loop transformations share. Only they may call these.
#pragma once

#include "loop/walk.hpp"

namespace Mln {

/// Where a statement is, for changing it or its neighbours.
struct Position {
    Block& block;
    size_t index;

    Statement& statement() const { return block[index]; }
    Loop& loop() const { return std::get<Loop>(statement().node); }
    /// Inserts before the statement `distance` places after this one.
    void insert(size_t distance, Block statements) const;
};

/// The statement must exist.
Position position_of(Kernel& kernel, ElementId id);

/// Hands out names that nothing in a kernel has yet.
class NameSupply {
public:
    explicit NameSupply(const Kernel& kernel);
    std::string fresh(const std::string& wish);

private:
    std::set<std::string> taken_;
    std::map<std::string, int> last_suffixes_;  ///< By wish.
};

/// The statements, without ids.
Block copy_of(Block block);

struct Axis {
    std::string variable;
    Index extent;
};

/// `body` inside one loop for each axis, the first outermost.
Block nest(LoopKind kind, std::span<const Axis> axes, Block body);

/// Simplifies each index with what its scope proves, drops the conditions of guards that always hold, and numbers
/// new statements. Loops and ids stay.
void tidy(Kernel& kernel);

/// Private if the buffer is small enough for a stack, else Global.
MemorySpace space_for(Device device, DType dtype, const Shape& shape);

}  // namespace Mln
