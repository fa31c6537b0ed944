#include "loop/size.hpp"

#include <algorithm>
#include <map>

#include "loop/lazy_ranges.hpp"
#include "loop/walk.hpp"
#include "support/limits.hpp"

namespace Mln {
namespace {

double largest(const Index& count, const Ranges& ranges) {
    return static_cast<double>(std::max<int64_t>(ranges.upper_bound(count).value_or(1), 0));
}

/// This runs after every recorded step.
struct SizeCheck {
    const std::string& kernel;
    int64_t statements = 0;

    /// The block lies within `depth` loops, and the generated code has so many copies of it.
    void of(const Block& block, LazyRanges ranges, int depth, double copies) {
        for (const Statement& statement : block) {
            Limits::kernel_statements.check(++statements, "kernel {} is too long", kernel);
            if (const Loop* loop = statement.as<Loop>()) {
                Limits::block_nesting.check(depth + 1, "kernel {} is nested too deeply", kernel);
                Limits::vector_lanes.check(loop->lanes, "loop {} is too wide", loop->variable);
                const double inner =
                    loop->binding == Binding::Unroll ? copies * largest(loop->extent(), ranges.get()) : copies;
                Limits::unrolled_copies.check(inner, "the body of loop {} is unrolled too often", loop->variable);
                of(loop->body, LazyRanges(ranges, loop), depth + 1, inner);
            } else if (const If* branch = statement.as<If>()) {
                of(branch->then_block, LazyRanges(ranges, nullptr), depth, copies);
                of(branch->else_block, LazyRanges(ranges, nullptr), depth, copies);
            }
            ranges.pass(statement);
        }
    }
};

}  // namespace

void check_size(const Kernel& kernel) {
    SizeCheck{kernel.name}.of(kernel.body, LazyRanges(kernel), 0, 1);
}

Effort most_effort(const Kernel& kernel) {
    Effort effort;
    std::map<const Statement*, double> runs{{nullptr, 1}};  // Of each loop's body.
    walk_scoped(kernel.body, Scope(kernel), [&](const Statement& statement, const Scope& scope) {
        if (const Loop* loop = statement.as<Loop>()) {
            const double around = runs.at(scope.loops.empty() ? nullptr : scope.loops.back());
            effort.steps += runs[&statement] = around * largest(loop->extent(), scope.ranges);
        } else if (const auto* allocate = statement.as<Allocate>()) {
            effort.temporary_bytes += largest(bytes_of(allocate->buffer.dtype, allocate->buffer.shape), scope.ranges);
        }
    });
    return effort;
}

}  // namespace Mln
