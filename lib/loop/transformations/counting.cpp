#include "loop/transformations/counting.hpp"

#include <algorithm>

namespace Mln {

Refusal require_fixed_accumulators(const Loop& loop, const Index& bound, const Scope& scope) {
    bool follows = false;
    walk(loop.body, [&](const Statement& statement) {
        for_each_access(statement, [&](const Access& access, Use use) {
            const auto uses_loop = [&](const Index& subscript) { return subscript.uses(loop.variable); };
            follows = follows || (use == Use::Update && std::ranges::any_of(access.indices, uses_loop));
        });
    });
    for (const Statement* statement : scope.loops)
        if (const Loop& outer = *statement->as<Loop>();
            follows && outer.kind == LoopKind::Reduce && bound.uses(outer.variable))
            return refuse("an accumulator would move within loop {}", outer.variable);
    return accepted;
}

int64_t constant_slope(const Index& index, const std::string& variable) {
    return index.slope(variable).value_or(0).constant().value_or(0);
}

Bounds where_it_holds(const Index& condition, const std::string& variable, Bounds bounds) {
    const Index slope = constant_slope(condition, variable), rest = condition - slope * Index::variable(variable);
    if (slope.constant() > 0)
        bounds.begin = max(bounds.begin, ceil_div(-rest, slope));
    else
        bounds.end = min(bounds.end, rest / -slope + 1);
    return bounds;
}

}  // namespace Mln
