#include "support/index.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "support/atoms.hpp"
#include "support/diagnostic.hpp"
#include "support/limits.hpp"

namespace Mln {
namespace {

using Term = Index::Term;
using Kind = Atom::Kind;

[[noreturn]] void overflow(int64_t a, char operation, int64_t b) {
    throw Error(Diagnostic{fmt::format("size arithmetic overflows 64 bits: {} {} {}", a, operation, b),
                           {},
                           {"check the shapes, or lower the bounds of the dimensions"}});
}

int64_t checked_sum(int64_t a, int64_t b) {
    int64_t sum = 0;
    if (__builtin_add_overflow(a, b, &sum)) overflow(a, '+', b);
    return sum;
}

int64_t checked_product(int64_t a, int64_t b) {
    int64_t product = 0;
    if (__builtin_mul_overflow(a, b, &product)) overflow(a, '*', b);
    return product;
}

int64_t floor_quotient(int64_t a, int64_t b) {
    if (b <= 0) fail("an extent or index is divided by {}", b);
    return a / b - (a % b < 0);
}

bool atom_before(const AtomRef& a, const AtomRef& b) {
    return a != b && a->text < b->text;
}

/// Orders terms by their factors, with the constant last.
bool term_before(const Term& a, const Term& b) {
    if (a.factors.empty() || b.factors.empty()) return b.factors.empty() && !a.factors.empty();
    return std::ranges::lexicographical_compare(a.factors, b.factors, atom_before);
}

bool same_factors(const Term& a, const Term& b) {
    const auto same = [](const AtomRef& x, const AtomRef& y) { return x == y || x->text == y->text; };
    return std::ranges::equal(a.factors, b.factors, same);
}

bool is_infix(const Atom& atom) {
    return atom.kind == Kind::Quotient || atom.kind == Kind::Remainder;
}

std::string operand_text(const Index& index) {
    const bool tight = index.constant().value_or(-1) >= 0 || (index.atom() && !is_infix(*index.atom()));
    return tight ? index.text() : "(" + index.text() + ")";
}

int64_t deepest_parentheses(std::string_view text) {
    int64_t depth = 0, deepest = 0;
    for (const char each : text) {
        if (each == '(') deepest = std::max(deepest, ++depth);
        if (each == ')') --depth;
    }
    return deepest;
}

/// Every atom but a variable is one of these.
struct Operation : Atom {
    std::vector<const Atom*> variables;
};

Index make_atom(Kind kind, const Index& left, const Index& right) {
    std::string text = kind == Kind::Quotient ? operand_text(left) + " / " + operand_text(right)
                       : kind == Kind::Remainder
                           ? operand_text(left) + " % " + operand_text(right)
                           : fmt::format("{}({}, {})", kind == Kind::Min ? "min" : "max", left, right);
    Limits::formula_length.check_total(text.size(), "a formula of dimensions is too long");
    if (!Limits::formula_nesting.allows(text.size()))
        Limits::formula_nesting.check(deepest_parentheses(text), "a formula of dimensions is nested too deeply");
    std::array operands{left, right};
    std::vector<const Atom*> variables = variables_in(operands);
    return Index(std::make_shared<const Operation>(
        Operation{{kind, std::move(operands[0]), std::move(operands[1]), std::move(text)}, std::move(variables)}));
}

struct Division {
    Index whole, rest;
};

/// dividend = whole * divisor + rest, where `whole` takes the terms that the divisor visibly divides.
Division divide_terms(const Index& dividend, const Index& divisor) {
    if (divisor.constant().value_or(1) <= 0) fail("an extent or index is divided by {}", divisor);
    if (dividend == divisor) return {1, 0};
    if (divisor.terms().size() != 1) return {0, dividend};
    const Term& by = divisor.terms().front();
    std::vector<Term> whole, rest;
    for (const Term& term : dividend.terms()) {
        if (by.coefficient == -1) checked_product(term.coefficient, -1);  // The division would trap.
        if (term.coefficient % by.coefficient != 0 || !std::ranges::includes(term.factors, by.factors, atom_before)) {
            rest.push_back(term);
            continue;
        }
        whole.push_back({term.coefficient / by.coefficient, {}});
        std::ranges::set_difference(term.factors, by.factors, std::back_inserter(whole.back().factors), atom_before);
    }
    return {Index(std::move(whole)), Index(std::move(rest))};
}

int64_t common_factor(const Index& a, const Index& b) {
    uint64_t factor = 0;  // The least integer's magnitude fits no signed one.
    for (const Index* index : {&a, &b}) {
        for (const Term& term : index->terms()) {
            const auto bits = static_cast<uint64_t>(term.coefficient);
            factor = std::gcd(factor, term.coefficient < 0 ? -bits : bits);
        }
    }
    return factor > INT64_MAX ? 1 : static_cast<int64_t>(factor);
}

Index extremum(Kind kind, const Index& a, const Index& b) {
    if (const auto gap = (a - b).constant()) return (*gap < 0) == (kind == Kind::Min) ? a : b;
    const bool in_order = a.constant() || (!b.constant() && a.text() < b.text());
    return in_order ? make_atom(kind, a, b) : make_atom(kind, b, a);
}

Index combine(Kind kind, const Index& a, const Index& b) {
    return kind == Kind::Quotient ? a / b : kind == Kind::Remainder ? a % b : extremum(kind, a, b);
}

std::string magnitude_text(const Term& term, bool negated) {
    std::vector<std::string> parts;
    std::string magnitude = std::to_string(term.coefficient).substr(term.coefficient < 0);
    if (magnitude != "1" || term.factors.empty()) parts.push_back(std::move(magnitude));
    const bool alone = parts.empty() && term.factors.size() == 1 && !negated;
    for (const AtomRef& atom : term.factors)
        parts.push_back(is_infix(*atom) && !alone ? "(" + atom->text + ")" : atom->text);
    return join(parts, " * ");
}

class Rewriter {
public:
    /// Without `rewrite_operand`, operands are rewritten like the whole.
    explicit Rewriter(const AtomReplacement& replace, IndexChange rewrite_operand = {})
        : replace_(replace), rewrite_operand_(std::move(rewrite_operand)) {}

    /// Nothing if no atom is replaced.
    std::optional<Index> of(const Index& index) {
        std::optional<Index> sum;
        for (auto term = index.terms().begin(); term != index.terms().end(); ++term) {
            const std::optional<Index> value = of(*term);
            if (value && !sum) sum = Index(std::vector(index.terms().begin(), term));
            if (sum) sum = *sum + (value ? *value : Index(std::vector{*term}));
        }
        return sum;
    }

private:
    std::optional<Index> of(const Term& term) {
        std::optional<Index> product;
        for (auto atom = term.factors.begin(); atom != term.factors.end(); ++atom) {
            const std::optional<Index> value = memo_.get(**atom, [&] { return of(**atom); });
            if (value && !product) product = Index(std::vector{Term{term.coefficient, {term.factors.begin(), atom}}});
            if (product) product = *product * (value ? *value : Index(*atom));
        }
        return product;
    }

    std::optional<Index> of(const Atom& atom) {
        const auto operand = [&](const Index& index) { return rewrite_operand_ ? rewrite_operand_(index) : of(index); };
        const std::optional<Index> left = operand(atom.left), right = operand(atom.right);
        if ((!left || *left == atom.left) && (!right || *right == atom.right)) return replace_(atom);
        Index rebuilt = combine(atom.kind, left.value_or(atom.left), right.value_or(atom.right));
        if (!rebuilt.atom() || rebuilt.atom()->kind == Kind::Variable) return rebuilt;
        return replace_(*rebuilt.atom()).value_or(rebuilt);
    }

    const AtomReplacement& replace_;
    IndexChange rewrite_operand_;
    AtomMemo<std::optional<Index>> memo_;
};

}  // namespace

std::vector<const Atom*> variables_in(std::span<const Index> indices) {
    std::vector<const Atom*> variables;
    for (const Index& index : indices) {
        for (const Term& term : index.terms()) {
            for (const AtomRef& atom : term.factors) {
                if (atom->kind == Kind::Variable) variables.push_back(atom.get());
                std::ranges::copy(variables_within(*atom), std::back_inserter(variables));
            }
        }
    }
    std::ranges::sort(variables, {}, &Atom::text);
    variables.erase(std::ranges::unique(variables, {}, &Atom::text).begin(), variables.end());
    return variables;
}

std::span<const Atom* const> variables_within(const Atom& atom) {
    if (atom.kind == Kind::Variable) return {};
    return static_cast<const Operation&>(atom).variables;
}

Index rewrite_outermost(const Index& index, const IndexChange& rewrite_operand, const AtomReplacement& replace) {
    return Rewriter(replace, rewrite_operand).of(index).value_or(index);
}

bool has_operations(const Index& index) {
    const auto is_operation = [](const AtomRef& atom) { return atom->kind != Kind::Variable; };
    return std::ranges::any_of(index.terms(),
                               [&](const Term& term) { return std::ranges::any_of(term.factors, is_operation); });
}

Index::Index(AtomRef atom) {
    terms_.emplace_back(Term{1, {}}).factors.push_back(std::move(atom));
}

Index::Index(std::vector<Term> terms) : terms_(std::move(terms)) {
    if (!std::ranges::is_sorted(terms_, term_before)) std::ranges::sort(terms_, term_before);
    for (size_t first = 0, next = 1; next < terms_.size(); ++next) {
        if (!same_factors(terms_[first], terms_[next]))
            first = next;
        else
            terms_[first].coefficient =
                checked_sum(terms_[first].coefficient, std::exchange(terms_[next].coefficient, 0));
    }
    std::erase_if(terms_, [](const Term& term) { return term.coefficient == 0; });
    if (terms_.size() != 1 || !terms_[0].factors.empty()) return;
    number_.coefficient = terms_[0].coefficient;
    terms_.clear();
}

Index Index::variable(std::string name) {
    return Index(std::make_shared<const Atom>(Atom{Kind::Variable, {}, {}, std::move(name)}));
}

const Atom* Index::atom() const {
    const bool single = terms_.size() == 1 && terms_[0].coefficient == 1 && terms_[0].factors.size() == 1;
    return single ? terms_[0].factors[0].get() : nullptr;
}

bool Index::is_variable(std::string_view name) const {
    return atom() && atom()->kind == Kind::Variable && atom()->text == name;
}

bool Index::uses(std::string_view variable) const {
    for (const Term& term : terms_)
        for (const AtomRef& atom : term.factors)
            if (atom->text == variable ||
                std::ranges::binary_search(variables_within(*atom), variable, std::less{}, &Atom::text))
                return true;
    return false;
}

std::set<std::string> Index::variables() const {
    std::set<std::string> names;
    for (const Atom* variable : variables_in({this, 1})) names.insert(variable->text);
    return names;
}

std::optional<Index> Index::slope(const std::string& variable) const {
    auto [slope, rest] = divide_terms(*this, Index::variable(variable));
    if (slope.uses(variable) || rest.uses(variable)) return std::nullopt;
    return slope;
}

Index Index::rewrite(const std::function<std::optional<Index>(const Atom&)>& replace) const {
    if (constant()) return *this;
    return Rewriter(replace).of(*this).value_or(*this);
}

Index Index::substitute(const std::map<std::string, Index>& values) const {
    if (values.empty()) return *this;
    return rewrite([&](const Atom& atom) -> std::optional<Index> {
        const auto found = values.find(atom.text);
        if (found == values.end()) return std::nullopt;
        return found->second;
    });
}

int64_t Index::evaluate(const std::map<std::string, int64_t>& values) const {
    const auto value_of = [&](const Atom& atom) {
        if (atom.kind == Kind::Variable) {
            const auto found = values.find(atom.text);
            if (found == values.end()) fail("{} has no value", atom.text);
            return found->second;
        }
        const int64_t a = atom.left.evaluate(values), b = atom.right.evaluate(values);
        if (!is_infix(atom)) return atom.kind == Kind::Min ? std::min(a, b) : std::max(a, b);
        const int64_t quotient = floor_quotient(a, b);
        return atom.kind == Kind::Quotient ? quotient : a % b + (a % b < 0 ? b : 0);
    };
    int64_t sum = 0;
    for (const Term& term : terms()) {
        int64_t value = term.coefficient;
        for (const AtomRef& atom : term.factors) value = checked_product(value, value_of(*atom));
        sum = checked_sum(sum, value);
    }
    return sum;
}

std::string Index::text() const {
    if (constant()) return std::to_string(*constant());
    std::string text;
    for (const bool negative : {false, true}) {
        for (const Term& term : terms()) {
            if ((term.coefficient < 0) != negative) continue;
            const bool first = text.empty();
            text += first ? (negative ? "-" : "") : (negative ? " - " : " + ");
            text += magnitude_text(term, first && negative);
        }
    }
    return text;
}

bool operator==(const Index& a, const Index& b) {
    return std::ranges::equal(a.terms(), b.terms(), [](const Term& x, const Term& y) {
        return x.coefficient == y.coefficient && same_factors(x, y);
    });
}

Index operator+(const Index& a, const Index& b) {
    if (a.constant() && b.constant()) return checked_sum(*a.constant(), *b.constant());
    if (a.constant() == 0) return b;
    if (b.constant() == 0) return a;
    std::vector<Term> terms;
    terms.reserve(a.terms().size() + b.terms().size());
    std::ranges::merge(a.terms(), b.terms(), std::back_inserter(terms), term_before);
    return Index(std::move(terms));
}

Index operator-(const Index& a, const Index& b) {
    if (const std::optional<int64_t> number = b.constant()) return a + checked_product(*number, -1);
    return a + -b;
}

Index operator-(const Index& a) {
    return a * -1;
}

Index operator*(const Index& a, const Index& b) {
    if (a.constant() && b.constant()) return checked_product(*a.constant(), *b.constant());
    if (a.constant() == 1) return b;
    if (b.constant() == 1) return a;
    if (a.terms().size() > 1 && b.terms().size() > 1)
        Limits::formula_terms.check(a.terms().size() * b.terms().size(), "a product of dimensions has too many terms");
    std::vector<Term> terms;
    terms.reserve(a.terms().size() * b.terms().size());
    for (const Term& x : a.terms()) {
        for (const Term& y : b.terms()) {
            Limits::formula_factors.check(x.factors.size() + y.factors.size(), "a product of dimensions is too long");
            terms.push_back({checked_product(x.coefficient, y.coefficient), {}});
            std::ranges::merge(x.factors, y.factors, std::back_inserter(terms.back().factors), atom_before);
        }
    }
    return Index(std::move(terms));
}

Index operator/(const Index& a, const Index& b) {
    if (a.constant() && b.constant()) return floor_quotient(*a.constant(), *b.constant());
    const auto [whole, rest] = divide_terms(a, b);
    if (rest == 0) return whole;
    if (rest.constant() && b.constant()) return whole + floor_quotient(*rest.constant(), *b.constant());
    if (const int64_t factor = common_factor(rest, b); factor > 1) return whole + (rest / factor) / (b / factor);
    if (const Atom* inner = rest.atom(); inner && inner->kind == Kind::Quotient)
        return whole + inner->left / (inner->right * b);
    return whole + make_atom(Kind::Quotient, rest, b);
}

Index operator%(const Index& a, const Index& b) {
    const Index rest = divide_terms(a, b).rest;
    if (rest == 0 || (rest.constant() && b.constant())) return rest - rest / b * b;
    if (const int64_t factor = common_factor(rest, b); factor > 1) return (rest / factor) % (b / factor) * factor;
    return make_atom(Kind::Remainder, rest, b);
}

Index min(const Index& a, const Index& b) {
    return extremum(Kind::Min, a, b);
}

Index max(const Index& a, const Index& b) {
    return extremum(Kind::Max, a, b);
}

Index ceil_div(const Index& a, const Index& b) {
    return (a + b - 1) / b;
}

Index round_up(const Index& a, const Index& multiple) {
    return ceil_div(a, multiple) * multiple;
}

Index product(std::span<const Index> factors) {
    return std::accumulate(factors.begin(), factors.end(), Index(1), std::multiplies{});
}

Index bytes_of(DType dtype, std::span<const Index> shape) {
    return ceil_div(product(shape) * bits_of(dtype), 8);
}

Shape dense_strides(std::span<const Index> shape) {
    Shape strides;
    for (size_t axis = 0; axis < shape.size(); ++axis) strides.push_back(product(shape.subspan(axis + 1)));
    return strides;
}

Index linearize(std::span<const Index> indices, std::span<const Index> strides) {
    const Index sum = std::inner_product(indices.begin(), indices.end(), strides.begin(), Index());
    return sum.rewrite([](const Atom& atom) -> std::optional<Index> {
        if (atom.kind != Kind::Remainder) return std::nullopt;
        return atom.left - atom.left / atom.right * atom.right;
    });
}

Shape delinearize(const Index& offset, std::span<const Index> shape) {
    if (product(shape) == 0) return Shape(shape.size());
    Shape indices = dense_strides(shape);
    bool outermost = true;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        const Index quotient = offset / indices[axis];
        indices[axis] = outermost && shape[axis] != 1 ? quotient : quotient % shape[axis];
        outermost = outermost && shape[axis] == 1;
    }
    return indices;
}

std::string text_of(std::span<const Index> shape) {
    return "[" + join_as(shape, std::mem_fn(&Index::text)) + "]";
}

}  // namespace Mln

fmt::format_context::iterator fmt::formatter<Mln::Index>::format(const Mln::Index& index,
                                                                 format_context& context) const {
    return formatter<string_view>::format(index.text(), context);
}
