// The ranges of variables within a block, for walks that seldom need them. A Scope is copied for every block, which
// takes most of the time in a kernel of many deep loops.
#pragma once

#include "loop/kernel.hpp"
#include "loop/strides.hpp"

namespace Mln {

class LazyRanges {
public:
    explicit LazyRanges(const Kernel& kernel) : own_(kernel.dimensions) {}
    /// Within the loop, or without one, within an arm of a branch. Both must outlive this and stay as they are.
    explicit LazyRanges(LazyRanges& outer, const Loop* loop) : outer_(&outer), loop_(loop) {}

    const Ranges& get() { return own_ || loop_ ? own() : outer_->get(); }

    /// Adds what a statement declares for those after it.
    void pass(const Statement& statement) {
        if (const auto* let = statement.as<LetIndex>()) own().declare(let->name, {0, let->limit - 1});
    }

private:
    Ranges& own() {
        if (own_) return *own_;
        own_ = outer_->get();
        if (loop_) own_->declare(loop_->variable, interval_of(*loop_));
        return *own_;
    }

    LazyRanges* outer_ = nullptr;
    const Loop* loop_ = nullptr;
    std::optional<Ranges> own_;
};

}  // namespace Mln
