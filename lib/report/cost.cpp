#include "report/cost.hpp"

#include "loop/walk.hpp"

namespace Mln {
namespace {

Index operations_in(const Block& block) {
    Index count;
    for (const Statement& statement : block) {
        if (const auto* loop = statement.as<Loop>()) count = count + loop->extent() * operations_in(loop->body);
        if (const auto* branch = statement.as<If>())
            count = count + max(operations_in(branch->then_block), operations_in(branch->else_block));
        if (const auto* step = statement.as<Accumulate>())
            for (const Expr& value : step->values) count = count + is_float(value.dtype);
        for_each_expr(statement,
                      [&](const Expr& expr) { count = count + (expr.op >= Op::Neg && is_float(expr.dtype)); });
    }
    return count;
}

}  // namespace

Index float_operations(const Kernel& kernel) {
    return operations_in(kernel.body);
}

}  // namespace Mln
