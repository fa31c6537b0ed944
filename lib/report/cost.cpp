#include "report/cost.hpp"

#include "loop/walk.hpp"

namespace Mln {
namespace {

/// In terms of the dimensions alone. A count that depends on data or on an outer loop is taken at its largest.
Index trip_count(const Loop& loop, const Ranges& ranges, int dimensions) {
    const std::optional<Interval> counts = ranges.sweep(loop.extent(), dimensions);
    return counts ? counts->max : ranges.upper_bound(loop.extent()).value_or(0);
}

Index operations_in(const Block& block, Scope scope, int dimensions) {
    Index count;
    for (const Statement& statement : block) {
        if (const auto* loop = statement.as<Loop>())
            count = count + trip_count(*loop, scope.ranges, dimensions) *
                                operations_in(loop->body, scope.inside(statement), dimensions);
        if (const auto* branch = statement.as<If>())
            count = count + max(operations_in(branch->then_block, scope, dimensions),
                                operations_in(branch->else_block, scope, dimensions));
        if (const auto* step = statement.as<Accumulate>())
            for (const Expr& value : step->values) count = count + is_float(value.dtype);
        for_each_expr(statement,
                      [&](const Expr& expr) { count = count + (expr.op >= Op::Neg && is_float(expr.dtype)); });
        scope.pass(statement);
    }
    return count;
}

}  // namespace

Index float_operations(const Kernel& kernel) {
    return operations_in(kernel.body, Scope(kernel), static_cast<int>(kernel.dimensions.size()));
}

}  // namespace Mln
