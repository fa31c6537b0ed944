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

/// A term may be a sum of products, as that of a paired product is.
int64_t products_in(const Expr& term) {
    return term.op == Op::Add ? products_in(term.operands[0]) + products_in(term.operands[1]) : term.op == Op::Mul;
}

/// What one run of a statement adds to a count, without the statements inside it.
using Measure = std::function<int64_t(const Statement&, const Scope&)>;

Index total_in(const Block& block, Scope scope, int dimensions, const Measure& measure) {
    Index count;
    for (const Statement& statement : block) {
        if (const auto* loop = statement.as<Loop>())
            count = count + trip_count(*loop, scope.ranges, dimensions) *
                                total_in(loop->body, scope.inside(statement), dimensions, measure);
        if (const auto* branch = statement.as<If>())
            count = count + max(total_in(branch->then_block, scope, dimensions, measure),
                                total_in(branch->else_block, scope, dimensions, measure));
        count = count + measure(statement, scope);
        scope.pass(statement);
    }
    return count;
}

Index total_of(const Kernel& kernel, const Measure& measure) {
    return total_in(kernel.body, Scope(kernel), static_cast<int>(kernel.dimensions.size()), measure);
}

Index accesses_to(const Kernel& kernel, const std::string& buffer) {
    return total_of(kernel, [&](const Statement& statement, const Scope&) {
        int64_t count = 0;
        for_each_access(statement, [&](const Access& access, Use) { count += access.buffer == buffer; });
        return count;
    });
}

}  // namespace

Index float_operations(const Kernel& kernel) {
    return total_of(kernel, [](const Statement& statement, const Scope& scope) {
        int64_t count = 0;
        if (const auto* step = statement.as<Accumulate>())
            for (const Expr& value : step->values) count += operations_of_term(value, scope);
        else
            for_each_expr(statement, [&](const Expr& expr) { count += is_float_operation(expr); });
        return count;
    });
}

Index product_operations(const Kernel& kernel) {
    return total_of(kernel, [](const Statement& statement, const Scope&) -> int64_t {
        int64_t count = 0;
        if (const auto* step = statement.as<Accumulate>())
            for (const Expr& value : step->values) count += 2 * products_in(value);
        return count;
    });
}

Index bytes_moved(const Kernel& kernel) {
    const Ranges ranges(kernel.dimensions);
    Index bytes;
    for (const KernelBuffer& argument : kernel.arguments) {
        const Index elements = ranges.simplify(min(product(argument.shape), accesses_to(kernel, argument.name)));
        bytes = bytes + bytes_of(argument.dtype, Shape{elements});
    }
    return bytes;
}

}  // namespace Mln
