#include "report/cost.hpp"

#include "loop/walk.hpp"

namespace Mln {
namespace {

/// In terms of the dimensions alone. A count that depends on data or on an outer loop is taken at its largest.
Index trip_count(const Loop& loop, const Ranges& ranges, int dimensions) {
    const std::optional<Interval> counts = ranges.sweep(loop.extent(), dimensions);
    return counts ? counts->max : ranges.upper_bound(loop.extent()).value_or(0);
}

void for_each_part(const Expr& expr, const std::function<void(const Expr&)>& visit) {
    for_each_expr(Statement{0, Let{"", expr}}, visit);
}

bool is_float_operation(const Expr& expr) {
    return expr.op >= Op::Neg && is_float(expr.dtype);
}

/// Whether it is an element of a weight, with the decoding if that has a format.
bool is_weight(const Expr& expr, const Scope& scope) {
    int64_t constants = 0, others = 0;
    for_each_part(expr, [&](const Expr& each) {
        if (each.op == Op::Load) ++(scope.buffers.at(each.access.buffer)->role == Role::Constant ? constants : others);
        others += each.op == Op::Variable;
    });
    return constants > 0 && others == 0;
}

/// With the step that adds it. A product counts the same in whichever format its weights are, and in integers.
int64_t operations_of_term(const Expr& term, const Scope& scope) {
    const bool is_product = term.op == Op::Mul;
    int64_t count = is_product ? 2 : int64_t{is_float(term.dtype)};
    for (const Expr& part : is_product ? std::span(term.operands) : std::span(&term, 1))
        if (!is_product || !is_weight(part, scope))
            for_each_part(part, [&](const Expr& each) { count += is_float_operation(each); });
    return count;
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
            for (const Expr& value : step->values) count = count + operations_of_term(value, scope);
        else
            for_each_expr(statement, [&](const Expr& expr) { count = count + is_float_operation(expr); });
        scope.pass(statement);
    }
    return count;
}

}  // namespace

Index float_operations(const Kernel& kernel) {
    return operations_in(kernel.body, Scope(kernel), static_cast<int>(kernel.dimensions.size()));
}

}  // namespace Mln
