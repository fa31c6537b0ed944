#include "support/ranges.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "support/atoms.hpp"
#include "support/diagnostic.hpp"

namespace Mln {
namespace {

using Kind = Atom::Kind;
using Bound = std::optional<int64_t>;

/// Both are bounds, so the lower one is.
Bound either(Bound a, Bound b) {
    return a && b ? std::min(*a, *b) : a ? a : b;
}

/// One of them is a bound, so the higher one is.
Bound both(Bound a, Bound b) {
    return a && b ? Bound(std::max(*a, *b)) : std::nullopt;
}

/// Clearing one divisor after another multiplies the coefficients, which may overflow though the bound is small.
Bound unless_overflow(const auto& bound) {
    try {
        return bound();
    } catch (const Error&) {
        return std::nullopt;
    }
}

/// (x / a + c) / b as (x + a * c) / (a * b), for constants. Each strided layer of a network nests one more quotient,
/// and bounding them one by one would take time that doubles with each.
std::optional<Index> unnested(const Atom& atom) {
    const std::span<const Index::Term> terms = atom.left.terms();
    if (atom.kind != Kind::Quotient || !atom.right.constant() || terms.size() != 2 || !terms[1].factors.empty())
        return std::nullopt;
    const Atom& inner = *terms[0].factors.front();
    if (terms[0].coefficient != 1 || terms[0].factors.size() != 1 || inner.kind != Kind::Quotient ||
        !inner.right.constant())
        return std::nullopt;
    const Index flat = (inner.left + inner.right * terms[1].coefficient) / (inner.right * atom.right);
    return flat.atom() ? unnested(*flat.atom()).value_or(flat) : flat;
}

/// A polynomial as slope * atom + rest.
struct Line {
    Index slope, rest;

    Line(const Index& index, const Atom& atom) {
        std::vector<Index::Term> with, without;
        for (Index::Term term : index.terms()) {
            const auto found = std::ranges::find_if(
                term.factors, [&](const AtomRef& each) { return each.get() == &atom || each->text == atom.text; });
            const bool has = found != term.factors.end();
            if (has) term.factors.erase(found);
            (has ? with : without).push_back(std::move(term));
        }
        slope = Index(std::move(with));
        rest = Index(std::move(without));
    }

    Index at(const Index& value) const { return slope * value + rest; }
};

/// Interval arithmetic, which is quick and coarse: it does not see that two terms cancel. Throws Error on overflow,
/// and for a variable without bounds.
struct CoarseBounds {
    struct Span {
        int64_t low, high;
    };
    const Ranges& ranges;
    AtomMemo<Span> memo;

    static Span corners(const Span& a, const Span& b, Index (*combine)(const Index&, const Index&)) {
        const auto at = [&](int64_t x, int64_t y) { return *combine(x, y).constant(); };
        const auto [low, high] =
            std::minmax({at(a.low, b.low), at(a.low, b.high), at(a.high, b.low), at(a.high, b.high)});
        return {low, high};
    }

    Span of(const Atom& atom) {
        if (atom.kind == Kind::Variable) {
            const Interval* interval = ranges.interval_of(atom.text);
            if (!interval) fail("{} has no bounds", atom.text);
            return {of(interval->min).low, of(interval->max).high};
        }
        const Span left = of(atom.left), right = of(atom.right);
        if (atom.kind == Kind::Min || atom.kind == Kind::Max)
            return corners(left, right, atom.kind == Kind::Min ? min : max);
        const Span divisor{std::max<int64_t>(right.low, 1), std::max<int64_t>(right.high, 1)};
        return atom.kind == Kind::Quotient ? corners(left, divisor, operator/) : Span{0, divisor.high - 1};
    }

    Span of(const Index& index) {
        Span sum{0, 0};
        for (const Index::Term& term : index.terms()) {
            Span product{term.coefficient, term.coefficient};
            for (const AtomRef& factor : term.factors)
                product = corners(product, memo.get(*factor, [&] { return of(*factor); }), operator*);
            sum = corners(sum, product, operator+);
        }
        return sum;
    }
};

/// One of a few points within the ranges. Most claims that are tried are false, and a point that shows it costs far
/// less than a search for a bound that fails.
class Sample {
public:
    static constexpr int count = 4;

    Sample(int number, const Ranges& ranges) : number_(number), ranges_(ranges) {}

    /// Nothing where a variable has no value, a divisor is not positive, or the arithmetic overflows.
    Bound of(const Index& index) {
        int64_t sum = 0;
        for (const Index::Term& term : index.terms()) {
            int64_t product = term.coefficient;
            for (const AtomRef& factor : term.factors) {
                const Bound value = memo_.get(*factor, [&] { return of(*factor); });
                if (!value || __builtin_mul_overflow(product, *value, &product)) return std::nullopt;
            }
            if (__builtin_add_overflow(sum, product, &sum)) return std::nullopt;
        }
        return sum;
    }

private:
    Bound of(const Atom& atom) {
        if (atom.kind == Kind::Variable) return of_variable(atom.text);
        const Bound left = of(atom.left), right = of(atom.right);
        if (!left || !right) return std::nullopt;
        if (atom.kind == Kind::Min) return std::min(*left, *right);
        if (atom.kind == Kind::Max) return std::max(*left, *right);
        if (*right <= 0) return std::nullopt;
        const bool rounded_up = *left % *right < 0;
        return atom.kind == Kind::Quotient ? *left / *right - rounded_up : *left % *right + (rounded_up ? *right : 0);
    }

    /// The first two samples take the ends of every range. The others lie between.
    Bound of_variable(const std::string& name) {
        for (const auto& [known, value] : values_)
            if (known == name) return value;
        const Interval* interval = ranges_.interval_of(name);
        if (!interval) return std::nullopt;
        const Bound low = of(interval->min), high = of(interval->max);
        int64_t width = 0;
        if (!low || !high || *low > *high || __builtin_sub_overflow(*high, *low, &width)) return std::nullopt;
        const uint64_t scattered = std::hash<std::string>{}(name) >> (8 * number_);
        const auto between = static_cast<int64_t>(scattered % (static_cast<uint64_t>(width) + 1));
        return values_.emplace_back(name, number_ == 0 ? *high : number_ == 1 ? *low : *low + between).second;
    }

    int number_;
    const Ranges& ranges_;
    std::vector<std::pair<std::string_view, int64_t>> values_;
    AtomMemo<Bound> memo_;
};

int depth_in(const Ranges& ranges, const Atom& atom) {
    int depth = atom.kind == Kind::Variable ? ranges.depth_of(std::string_view(atom.text)) : -1;
    for (const Atom* variable : variables_within(atom)) depth = std::max(depth, depth_in(ranges, *variable));
    return depth;
}

/// The exact upper bound of the commonest kind of index: a sum of multiples of variables whose bounds are constant.
Bound linear_upper_bound(const Ranges& ranges, const Index& index) {
    int64_t sum = 0;
    for (const auto& [coefficient, factors] : index.terms()) {
        Bound end = 1;
        if (!factors.empty()) {
            const bool is_variable = factors.size() == 1 && factors[0]->kind == Kind::Variable;
            const Interval* interval = is_variable ? ranges.interval_of(factors[0]->text) : nullptr;
            if (!interval) return std::nullopt;
            end = (coefficient > 0 ? interval->max : interval->min).constant();
        }
        int64_t part = 0;
        if (!end || __builtin_mul_overflow(coefficient, *end, &part) || __builtin_add_overflow(sum, part, &sum))
            return std::nullopt;
    }
    return sum;
}

/// Removes one atom at a time, innermost variable first, by putting in the symbolic bound that makes the whole largest.
/// Bounds stay symbolic until the end, so that `i < n` cancels against a `- n` elsewhere in the polynomial.
class BoundSearch {
public:
    explicit BoundSearch(const Ranges& ranges) : ranges_(ranges) {}

    Bound upper(const Index& index);

private:
    struct Finished {
        Bound bound;
        int steps;
    };

    Bound end_of_dividend(const AtomRef& quotient, bool highest);

    const Ranges& ranges_;
    int budget_ = 2000;
    std::map<std::pair<AtomRef, bool>, Finished> ends_;
};

Bound BoundSearch::upper(const Index& index) {
    if (index.constant() || --budget_ < 0) return index.constant();
    AtomRef atom;
    int best = -3;
    for (const Index::Term& term : index.terms()) {
        for (const AtomRef& factor : term.factors) {
            const int rank = 2 * depth_in(ranges_, *factor) + (factor->kind != Kind::Variable);
            if (rank > best) best = rank, atom = factor;
        }
    }
    const auto never_positive = [&](const Index& value) { return upper(value).value_or(1) <= 0; };
    const Line line(index, *atom);
    if (const std::optional<Index> flat = unnested(*atom)) return upper(line.at(*flat));
    const bool rises = line.slope.constant() > 0 || never_positive(-line.slope),
               falls = !rises && never_positive(line.slope);
    const auto between = [&](const Index& low, const Index& high) {
        if (rises || falls) return upper(line.at(rises ? high : low));
        return both(upper(line.at(low)), upper(line.at(high)));
    };
    const Index &left = atom->left, &right = atom->right;
    if (atom->kind == Kind::Variable) {
        const Interval* interval = ranges_.interval_of(atom->text);
        return interval ? between(interval->min, interval->max) : std::nullopt;
    }
    if (atom->kind == Kind::Remainder) return between(0, right - 1);
    if (atom->kind != Kind::Quotient) {
        const bool each_bounds = atom->kind == Kind::Min ? rises : falls;
        return (each_bounds ? either : both)(upper(line.at(left)), upper(line.at(right)));
    }
    if (!right.constant()) return never_positive(-left) ? between(0, left) : std::nullopt;
    if (!rises && !falls) return std::nullopt;
    // Exactly but for the rounding, which keeps what cancels; or alone, which keeps the rounding.
    const Bound scaled = unless_overflow(
        [&] { return upper((rises ? line.slope * left : line.slope * (left - right + 1)) + line.rest * right); });
    const Bound end = end_of_dividend(atom, rises);
    return either(scaled ? (*scaled / right).constant() : std::nullopt,
                  end ? upper(line.at((rises ? Index(*end) : -Index(*end)) / right)) : std::nullopt);
}

/// The upper bound of the dividend, or of its negative. Nested quotients ask for these again and again. A repeat costs
/// as much of the budget as the first search did, since what can be proved decides the hashes of graphs and kernels.
Bound BoundSearch::end_of_dividend(const AtomRef& quotient, bool highest) {
    if (const auto found = ends_.find({quotient, highest}); found != ends_.end() && found->second.steps <= budget_) {
        budget_ -= found->second.steps;
        return found->second.bound;
    }
    const int before = budget_;
    const Bound bound = highest ? upper(quotient->left) : upper(-quotient->left);
    if (budget_ >= 0) ends_[{quotient, highest}] = {bound, before - budget_};
    return bound;
}

/// What is known of some variables, as text. Nothing if one has symbolic bounds, or none.
using Premises = std::optional<std::string>;

Premises premises_of(std::span<const Atom* const> used, const Ranges& ranges, const auto& variables) {
    std::vector<int> depths;
    for (const Atom* variable : used) depths.push_back(depth_in(ranges, *variable));
    std::ranges::sort(depths);
    std::string premises;
    for (const int depth : depths) {
        if (depth < 0) return std::nullopt;
        const auto& [name, interval, multiple_of, chain] = variables[depth];
        const Bound min = interval.min.constant(), max = interval.max.constant();
        if (!min || !max) return std::nullopt;
        premises += fmt::format("; {} {} {} {}", name, *min, *max, multiple_of);
    }
    return premises;
}

Premises premises_of(const Index& index, const Ranges& ranges, const auto& variables) {
    return premises_of(variables_in({&index, 1}), ranges, variables);
}

/// Each layer of a network has the extents of all earlier ones inside its own, and would prove the same things again.
/// Each type of answer is that of one question about a formula.
template <typename Answer>
Answer remembered(const std::string& formula, const Premises& premises, const std::function<Answer()>& prove) {
    if (!premises) return prove();
    constexpr size_t most_bytes = size_t{1} << 24;
    thread_local std::unordered_map<std::string, Answer> answers;
    thread_local size_t bytes = 0;
    std::string question = formula + *premises;
    if (const auto found = answers.find(question); found != answers.end()) return found->second;
    bytes += question.size();
    if (bytes > most_bytes) {
        answers.clear();
        bytes = question.size();
    }
    return answers.emplace(std::move(question), prove()).first->second;
}

}  // namespace

Ranges::Ranges(std::span<const Dimension> dimensions) {
    variables_.reserve(dimensions.size());
    for (const Dimension& each : dimensions) declare(each.name, {each.min, each.max}, each.multiple_of);
}

size_t Ranges::chain_of(std::string_view name) {
    return std::hash<std::string_view>{}(name) % chain_count;
}

void Ranges::declare(const std::string& name, Interval interval, int64_t multiple_of) {
    int& chain = chains_[chain_of(name)];
    variables_.push_back({name, std::move(interval), multiple_of, chain});
    chain = size();
}

int Ranges::depth_of(std::string_view name) const {
    int count = chains_[chain_of(name)];
    while (count > 0 && variables_[count - 1].name != name) count = variables_[count - 1].chain;
    return count - 1;
}

const Interval* Ranges::interval_of(std::string_view name) const {
    const int depth = depth_of(name);
    return depth < 0 ? nullptr : &variables_[depth].interval;
}

int Ranges::depth_of(const Index& index) const {
    int depth = -1;
    for (const Index::Term& term : index.terms())
        for (const AtomRef& atom : term.factors) depth = std::max(depth, depth_in(*this, *atom));
    return depth;
}

Bound Ranges::upper_bound(const Index& index) const {
    if (const Bound bound = linear_upper_bound(*this, index)) return bound;
    const auto search = [&] {
        if (const Bound bound = BoundSearch(*this).upper(index)) return bound;
        return unless_overflow([&] { return Bound(CoarseBounds{*this}.of(index).high); });
    };
    if (!has_operations(index)) return search();
    return remembered<Bound>(index.text(), premises_of(index, *this, variables_), search);
}

Bound Ranges::lower_bound(const Index& index) const {
    if (index.constant()) return index.constant();  // The least integer has no negative.
    const Bound negated = upper_bound(-index);
    return negated ? (-Index(*negated)).constant() : std::nullopt;
}

bool Ranges::proves_at_most(const Index& a, const Index& b) const {
    const Index gap = a - b;
    if (const Bound bound = linear_upper_bound(*this, gap)) return *bound <= 0;
    for (int number = 0; number < Sample::count; ++number)
        if (Sample(number, *this).of(gap).value_or(0) > 0) return false;
    return upper_bound(gap).value_or(1) <= 0;
}

bool Ranges::proves_equal(const Index& a, const Index& b) const {
    if (a == b) return true;
    const Index gap = simplify(a - b);
    return proves_at_most(gap, 0) && proves_at_most(0, gap);
}

/// The quotient of an atom's operands, if the ranges make it simpler.
std::optional<Index> Ranges::simplify_division(const Atom& atom) const {
    const Index &dividend = atom.left, &divisor = atom.right;
    if (proves_at_most(dividend, divisor - 1) && proves_at_most(0, dividend)) return 0;
    if (!divisor.constant()) return std::nullopt;
    const Bound one = Sample(0, *this).of(dividend), other = Sample(1, *this).of(dividend);
    if (!one || !other || *one / divisor == *other / divisor) {
        const Bound low = lower_bound(dividend), high = upper_bound(dividend);
        if (low && high && *low / divisor == *high / divisor) return *low / divisor;
    }
    // (g * x + r) / (g * d) is x / d while 0 <= r < g.
    for (const Index::Term& candidate : dividend.terms()) {
        const int64_t step = std::gcd(candidate.coefficient % *divisor.constant(), *divisor.constant());
        std::vector<Index::Term> fine(dividend.terms().begin(), dividend.terms().end());
        std::erase_if(fine, [&](const Index::Term& term) { return term.coefficient % step == 0; });
        const Index rest(std::move(fine));
        if (rest != 0 && proves_at_most(rest, step - 1) && proves_at_most(0, rest)) return (dividend - rest) / divisor;
    }
    return std::nullopt;
}

Index Ranges::simplify(const Index& index) const {
    if (!has_operations(index)) return index;
    const auto simpler = [&](const Atom& atom) -> std::optional<Index> {
        if (atom.kind == Kind::Min || atom.kind == Kind::Max) {
            if (proves_at_most(atom.left, atom.right)) return atom.kind == Kind::Min ? atom.left : atom.right;
            if (proves_at_most(atom.right, atom.left)) return atom.kind == Kind::Min ? atom.right : atom.left;
            return std::nullopt;
        }
        // With each variable written as multiple_of times itself, a constant remainder shows.
        std::map<std::string, Index> multiples;
        for (const Atom* used : variables_within(atom))
            if (const int depth = depth_in(*this, *used); depth >= 0 && variables_[depth].multiple_of > 1)
                multiples[used->text] = Index::variable(used->text) * variables_[depth].multiple_of;
        if (const Index rest = atom.left.substitute(multiples) % atom.right; rest.constant() && atom.right.constant())
            return atom.kind == Kind::Remainder ? rest : (atom.left - rest) / atom.right;
        std::optional<Index> quotient = simplify_division(atom);
        if (!quotient || atom.kind == Kind::Quotient) return quotient;
        if (!quotient->constant()) return std::nullopt;
        return atom.left - *quotient * atom.right;
    };
    // A product of extents is multiplied out, so the same atoms come in term after term.
    std::map<std::string, std::optional<Index>> seen;
    const auto replace = [&](const Atom& atom) -> std::optional<Index> {
        if (atom.kind == Kind::Variable) return std::nullopt;
        const auto [entry, is_new] = seen.try_emplace(atom.text);
        if (!is_new) return entry->second;
        const Premises premises = premises_of(variables_within(atom), *this, variables_);
        return entry->second = remembered<std::optional<Index>>(atom.text, premises, [&] { return simpler(atom); });
    };
    const Premises premises = premises_of(index, *this, variables_);
    if (!premises) return index.rewrite(replace);
    const auto simplify_operand = [&](const Index& operand) { return simplify(operand); };
    return remembered<Index>(index.text(), premises,
                             [&] { return rewrite_outermost(index, simplify_operand, replace); });
}

std::optional<Interval> Ranges::sweep(const Atom& atom, int depth) const {
    const bool is_variable = atom.kind == Kind::Variable;
    if (atom.kind == Kind::Remainder) {
        const auto divisor = sweep(atom.right, depth);
        return divisor ? std::optional(Interval{0, divisor->max - 1}) : std::nullopt;
    }
    const auto left = sweep(is_variable ? variables_[depth_of(atom.text)].interval.min : atom.left, depth);
    const auto right = sweep(is_variable ? variables_[depth_of(atom.text)].interval.max : atom.right, depth);
    if (!left || !right) return std::nullopt;
    if (is_variable) return Interval{left->min, right->max};
    if (atom.kind == Kind::Min) return Interval{min(left->min, right->min), min(left->max, right->max)};
    if (atom.kind == Kind::Max) return Interval{max(left->min, right->min), max(left->max, right->max)};
    // The divisor may be positive only while a swept loop has iterations.
    if (right->min != right->max || !proves_at_most(1, right->min)) return std::nullopt;
    return Interval{left->min / right->min, left->max / right->min};
}

std::optional<Interval> Ranges::sweep(const Index& index, int depth) const {
    Interval sum;
    for (const Index::Term& term : index.terms()) {
        Index scale = term.coefficient;
        std::optional<Interval> varying;
        for (const AtomRef& factor : term.factors) {
            if (depth_in(*this, *factor) < depth) {
                scale = scale * Index(factor);
                continue;
            }
            if (varying) return std::nullopt;
            varying = sweep(*factor, depth);
            if (!varying) return std::nullopt;
        }
        Interval part = varying.value_or(Interval{1, 1});
        if (varying && !proves_at_most(0, scale)) {
            if (!proves_at_most(scale, 0)) return std::nullopt;
            std::swap(part.min, part.max);
        }
        sum = {sum.min + scale * part.min, sum.max + scale * part.max};
    }
    return sum;
}

bool depends_on_data(const Index& index, std::span<const Dimension> dimensions) {
    const auto is_used = [&](const Dimension& each) { return each.found && index.uses(each.name); };
    return !index.constant() && std::ranges::any_of(dimensions, is_used);
}

Index bound_in_advance(const Index& index, std::span<const Dimension> dimensions) {
    return depends_on_data(index, dimensions) ? Ranges(dimensions).upper_bound(index).value() : index;
}

}  // namespace Mln
