#include "loop/cycles.hpp"

#include <algorithm>

namespace Mln {
namespace {

/// Wider loops are several vectors side by side.
constexpr int64_t most_lanes = 16;
/// Two or three simple instructions start in a cycle.
constexpr double simple_cycles = 0.5;
/// A vector to or from the L2 cache. What a reduction reads is mostly in registers or nearer.
constexpr double access_cycles = 1;

double operation_cycles(Op op) {
    if (op == Op::Div || op == Op::Sqrt || op == Op::Rem) return 4;
    if ((op >= Op::Exp && op <= Op::Cos) || op == Op::Pow || op == Op::Atan2) return 12;
    if (op == Op::Load) return access_cycles;
    return op == Op::Cast || op >= Op::Neg ? simple_cycles : 0;
}

/// Of one run of a statement that holds no others, for one element or vector.
double statement_cycles(const Statement& statement) {
    const auto* step = statement.as<Accumulate>();
    if (step && step->values.size() == 1 && step->values.front().op == Op::Mul) return simple_cycles;
    double cycles = statement.as<Store>() || step ? access_cycles : 0;
    for_each_expr(statement, [&](const Expr& expr) { cycles += operation_cycles(expr.op); });
    return cycles;
}

class Estimator {
public:
    explicit Estimator(int outer_variables) : outer_variables_(outer_variables) {}

    /// The ranges are those inside the loop.
    std::vector<CycleTerm> terms_of(const Loop& loop, const Ranges& ranges) const {
        const Index count = count_of(loop, ranges);
        std::vector<CycleTerm> terms = terms_of(loop.body, ranges);
        const bool has_lanes = loop.binding == Binding::Vector || loop.binding == Binding::Dot;
        const int64_t at_once = has_lanes ? std::min(loop.lanes, most_lanes) : 1;
        for (CycleTerm& term : terms) {
            if (count.constant()) {
                term.cycles *= static_cast<double>(ceil_div(max(count, 0), at_once).evaluate({}));
            } else {
                term.cycles /= static_cast<double>(at_once);
                term.counts.push_back(count);
            }
        }
        return terms;
    }

private:
    /// A count that follows the loops around it, as that of a ragged tile does, is taken at its largest.
    Index count_of(const Loop& loop, const Ranges& ranges) const {
        if (ranges.depth_of(loop.extent()) < outer_variables_) return loop.extent();
        const std::optional<Interval> counts = ranges.sweep(loop.extent(), outer_variables_);
        return counts ? counts->max : ranges.upper_bound(loop.extent()).value_or(INT32_MAX);
    }

    std::vector<CycleTerm> terms_of(const Block& block, Ranges ranges) const {
        std::vector<CycleTerm> terms;
        const auto add = [&](const std::vector<CycleTerm>& more) {
            for (const CycleTerm& term : more) {
                if (const auto alike = std::ranges::find(terms, term.counts, &CycleTerm::counts); alike != terms.end())
                    alike->cycles += term.cycles;
                else
                    terms.push_back(term);
            }
        };
        for (const Statement& statement : block) {
            if (const auto* loop = statement.as<Loop>()) {
                Ranges inside = ranges;
                inside.declare(loop->variable, {loop->begin, loop->end - 1});
                add(terms_of(*loop, inside));
            } else if (const auto* branch = statement.as<If>()) {
                add(slower_arm(*branch, ranges));
            } else if (const double cycles = statement_cycles(statement); cycles > 0) {
                add({CycleTerm{cycles}});
            }
            if (const auto* let = statement.as<LetIndex>()) ranges.declare(let->name, {0, let->limit - 1});
        }
        return terms;
    }

    /// Where they are about equal, the second is mostly the ragged remainder of the first.
    std::vector<CycleTerm> slower_arm(const If& branch, const Ranges& ranges) const {
        std::vector<CycleTerm> first = terms_of(branch.then_block, ranges),
                               second = terms_of(branch.else_block, ranges);
        return std::move(most_cycles(second, ranges) > 2 * most_cycles(first, ranges) ? second : first);
    }

    int outer_variables_;
};

}  // namespace

std::vector<CycleTerm> cycles_of(const Loop& loop, const Ranges& ranges) {
    return Estimator(ranges.depth_of(loop.variable)).terms_of(loop, ranges);
}

double most_cycles(std::span<const CycleTerm> terms, const Ranges& ranges) {
    double sum = 0;
    for (const CycleTerm& term : terms) {
        double cycles = term.cycles;
        for (const Index& count : term.counts)
            cycles *= static_cast<double>(std::max<int64_t>(ranges.upper_bound(count).value_or(INT32_MAX), 0));
        sum += cycles;
    }
    return sum;
}

}  // namespace Mln
