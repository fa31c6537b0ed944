#include "schedule/interior.hpp"

#include "loop/transformations/common.hpp"

namespace Mln {

int64_t constant_slope(const Schedule& s, const Index& subscript, ElementId loop) {
    return subscript.slope(s.loop(loop).variable).value_or(0).constant().value_or(0);
}

Interior interior_of(const Schedule& s, ElementId loop, ElementId guarded) {
    const Site site = locate(s.kernel(), loop);
    const Ranges& outside = site.scope.ranges;
    const std::string& x = site.loop()->variable;
    Interior interior{0, site.loop()->end};
    walk_scoped(site.alone(), site.scope, [&](const Statement& statement, const Scope& scope) {
        if (statement.id != guarded && !encloses(s.statement(guarded), statement.id)) return;
        for_each_expr(statement, [&](const Expr& expr) {
            if (expr.op != Op::Guard) return;
            for (const Index& condition : expr.indices) {
                const int64_t slope = constant_slope(s, condition, loop);
                const auto rest = scope.ranges.sweep(condition.substitute({{x, 0}}), outside.size());
                if (slope == 0 || !rest) continue;
                if (slope > 0)
                    interior.begin = max(interior.begin, outside.upper_bound(ceil_div(-rest->min, slope)).value_or(0));
                else
                    interior.end = min(interior.end, rest->min / -slope + 1);
            }
        });
    });
    interior.end = outside.simplify(interior.end);
    return interior;
}

}  // namespace Mln
