#include "codegen/shuffled_access.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Constants.h>

#include <algorithm>
#include <bit>

namespace Mln {
namespace {

using llvm::Value;

/// A window costs a load and a share of the shuffles, so it must serve this many lanes to beat single loads.
constexpr size_t least_lanes_per_window = 3;

struct Lane {
    int64_t distance;  ///< From its group's origin.
    int number;

    auto operator<=>(const Lane&) const = default;
};

/// Lanes whose offsets differ by constants, in the order of memory.
struct Group {
    Index origin;
    std::vector<Lane> lanes;
};

/// Neighbouring elements that one instruction moves.
struct Window {
    Index offset;
    int64_t width;
    std::vector<Lane> lanes;  ///< Their distances count from `offset`.
};

int64_t vector_bits(const Frame& frame) {
    return static_cast<int64_t>(frame.function()->getFnAttributeAsParsedInteger("prefer-vector-width"));
}

llvm::Align alignment_of(const LaneAddresses& lanes) {
    return llvm::Align(lanes.element->getScalarSizeInBits() / 8);
}

std::vector<Group> groups_of(const LaneAddresses& lanes) {
    std::vector<Group> groups;
    for (int number = 0; number < std::ssize(lanes.offsets); ++number) {
        const std::optional<Index>& offset = lanes.offsets[number];
        if (!offset) continue;
        std::vector<Index::Term> terms(offset->terms().begin(), offset->terms().end());
        std::erase_if(terms, [](const Index::Term& term) { return term.factors.empty(); });
        const Index origin(std::move(terms));
        auto group = std::ranges::find(groups, origin, &Group::origin);
        if (group == groups.end()) group = groups.insert(group, {origin});
        group->lanes.push_back({(*offset - origin).evaluate({}), number});
    }
    for (Group& group : groups) std::ranges::sort(group.lanes);
    return groups;
}

/// Widths are powers of two. A window that would pass the group's last element moves back instead.
void cover(const Group& group, int64_t most, std::vector<Window>& windows) {
    const int64_t end = group.lanes.back().distance + 1;
    most = std::min(most, static_cast<int64_t>(std::bit_floor<uint64_t>(end - group.lanes.front().distance)));
    for (auto first = group.lanes.begin(); first != group.lanes.end();) {
        const auto beyond = std::find_if(first, group.lanes.end(),
                                         [&](const Lane& lane) { return lane.distance >= first->distance + most; });
        const auto width = static_cast<int64_t>(std::bit_ceil<uint64_t>(beyond[-1].distance - first->distance + 1));
        const int64_t start = std::min(first->distance, end - width);
        Window& window = windows.emplace_back(Window{group.origin + start, width});
        for (; first != beyond; ++first) window.lanes.push_back({first->distance - start, first->number});
    }
}

Value* load_one_by_one(Frame& frame, const LaneAddresses& lanes) {
    Builder& builder = frame.builder;
    Value* vector = llvm::Constant::getNullValue(llvm::FixedVectorType::get(lanes.element, lanes.offsets.size()));
    for (size_t number = 0; number < lanes.offsets.size(); ++number)
        if (const std::optional<Index>& offset = lanes.offsets[number])
            vector = builder.CreateInsertElement(
                vector, builder.CreateLoad(lanes.element, frame.address(lanes.element, lanes.base, *offset)), number);
    return vector;
}

Value* load_windows(Frame& frame, const LaneAddresses& lanes, std::span<const Window> windows) {
    Builder& builder = frame.builder;
    const int64_t widest = std::ranges::max(windows, {}, &Window::width).width;
    std::vector<Value*> loaded;
    // The lanes that are off take the first of the zeros, which are the shuffle's second operand.
    std::vector<int> sources(lanes.offsets.size(), static_cast<int>(widest * std::ssize(windows)));
    for (const Window& window : windows) {
        for (const Lane& lane : window.lanes)
            sources[lane.number] = static_cast<int>(widest * std::ssize(loaded) + lane.distance);
        Value* part =
            builder.CreateAlignedLoad(llvm::FixedVectorType::get(lanes.element, window.width),
                                      frame.address(lanes.element, lanes.base, window.offset), alignment_of(lanes));
        loaded.push_back(builder.CreateShuffleVector(
            part, llvm::createSequentialMask(0, window.width, static_cast<unsigned>(widest - window.width))));
    }
    Value* all = loaded.size() == 1 ? loaded.front() : llvm::concatenateVectors(builder, loaded);
    return builder.CreateShuffleVector(all, llvm::Constant::getNullValue(all->getType()), sources);
}

}  // namespace

bool can_shuffle(const Frame& frame, const Value* mask) {
    return vector_bits(frame) >= 128 && (!mask || llvm::isa<llvm::Constant>(mask));
}

bool is_lane_on(const Value* mask, unsigned lane) {
    return !mask || llvm::cast<llvm::Constant>(mask)->getAggregateElement(lane)->isOneValue();
}

Value* load_shuffled(Frame& frame, const LaneAddresses& lanes) {
    std::vector<Window> windows;
    size_t count = 0;
    for (const Group& group : groups_of(lanes)) {
        cover(group, vector_bits(frame) / lanes.element->getScalarSizeInBits(), windows);
        count += group.lanes.size();
    }
    const bool pays = !windows.empty() && windows.size() * least_lanes_per_window <= count;
    return pays ? load_windows(frame, lanes, windows) : load_one_by_one(frame, lanes);
}

void store_shuffled(Frame& frame, const LaneAddresses& lanes, Value* vector) {
    for (const Group& group : groups_of(lanes)) {
        for (auto lane = group.lanes.begin(); lane != group.lanes.end();) {
            const int64_t start = lane->distance;
            std::vector<int> run;
            for (; lane != group.lanes.end() && lane->distance == start + std::ssize(run); ++lane)
                run.push_back(lane->number);
            frame.builder.CreateAlignedStore(frame.builder.CreateShuffleVector(vector, run),
                                             frame.address(lanes.element, lanes.base, group.origin + start),
                                             alignment_of(lanes));
        }
    }
}

}  // namespace Mln
