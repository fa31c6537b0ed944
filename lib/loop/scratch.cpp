#include "loop/scratch.hpp"

#include <mln/c/abi.h>

#include <algorithm>

#include "loop/stages.hpp"
#include "loop/walk.hpp"

namespace Mln {
namespace {

/// Gives temporaries their offsets. One takes the room of another that the stages before it have finished with.
class Stacker {
public:
    explicit Stacker(const Kernel& kernel) : ranges_(kernel.dimensions), reuses_(kernel.device == Device::Local) {
        place(kernel.body, {}, false);
    }

    Scratch scratch;

private:
    struct Room {
        Index offset, bytes;
        size_t last;  ///< The stage after which it is free.
    };

    /// Where the temporaries of the blocks around end.
    struct Floors {
        Index shared, worker;
    };

    void place(const Block& block, Floors floors, bool in_task) {
        const auto is_global = [](const Statement& each) {
            return each.as<Allocate>() && each.as<Allocate>()->buffer.space == MemorySpace::Global;
        };
        const std::map<std::string, Stages> stages =
            std::ranges::any_of(block, is_global) ? stages_of_buffers(block) : std::map<std::string, Stages>{};
        std::vector<Room> rooms;
        for (const Statement& statement : block) {
            if (!reuses_) floors = {scratch.shared_bytes, scratch.worker_bytes};
            if (const auto* loop = statement.as<Loop>()) {
                place(loop->body, floors, in_task || loop->binding == Binding::Parallel);
            } else if (const auto* branch = statement.as<If>()) {
                place(branch->then_block, floors, in_task);
                place(branch->else_block, floors, in_task);
            } else if (is_global(statement)) {
                const KernelBuffer& buffer = statement.as<Allocate>()->buffer;
                const Stages own = stages.contains(buffer.name) ? stages.at(buffer.name) : Stages{};
                Index &floor = in_task ? floors.worker : floors.shared,
                      &total = in_task ? scratch.worker_bytes : scratch.shared_bytes;
                scratch.offsets[statement.id] = take(rooms, aligned_bytes(buffer.dtype, {span_of(buffer)}), own, floor);
                total = reuses_ ? larger(total, floor) : floor;
            }
        }
    }

    Index take(std::vector<Room>& rooms, const Index& bytes, Stages stages, Index& floor) const {
        for (Room& room : rooms) {
            if (!reuses_ || room.last >= stages.first || !ranges_.proves_at_most(bytes, room.bytes)) continue;
            room.last = stages.last;
            return room.offset;
        }
        rooms.push_back({floor, bytes, stages.last});
        floor = floor + bytes;
        return rooms.back().offset;
    }

    Index larger(const Index& a, const Index& b) const {
        if (a == 0 || ranges_.proves_at_most(a, b)) return b;
        return ranges_.proves_at_most(b, a) ? a : max(a, b);
    }

    Ranges ranges_;
    bool reuses_;  ///< On a GPU, the stages of one launch may overlap in time.
};

}  // namespace

Index aligned_bytes(DType dtype, const Shape& shape) {
    return round_up(bytes_of(dtype, shape), MLN_ALIGNMENT);
}

Scratch scratch_of(const Kernel& kernel) {
    return Stacker(kernel).scratch;
}

}  // namespace Mln
