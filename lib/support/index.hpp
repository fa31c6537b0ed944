// Symbolic integers: the extents of tensors, and the bounds and subscripts of loops.
#pragma once

#include <fmt/format.h>
#include <mln/dtype.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace Mln {

struct Atom;
using AtomRef = std::shared_ptr<const Atom>;

/// A polynomial over atoms, kept in one canonical form, so that equal polynomials compare equal.
/// Division rounds down, and divisors are positive. Arithmetic that overflows throws Error.
class Index {
public:
    struct Term {
        int64_t coefficient;
        std::vector<AtomRef> factors;  ///< Sorted; empty in the constant term.
    };

    Index(int64_t value = 0) : number_{value, {}} {}
    explicit Index(AtomRef atom);
    explicit Index(std::vector<Term> terms);
    static Index variable(std::string name);

    /// They last until the index is changed or moved.
    std::span<const Term> terms() const {
        return terms_.empty() ? std::span(&number_, number_.coefficient != 0 ? 1 : 0) : std::span(terms_);
    }
    std::optional<int64_t> constant() const {
        return terms_.empty() ? std::optional(number_.coefficient) : std::nullopt;
    }
    /// The atom, if this is exactly one.
    const Atom* atom() const;
    bool is_variable(std::string_view name) const;

    bool uses(std::string_view variable) const;
    std::set<std::string> variables() const;
    /// The c for which this is c * variable + rest, if neither c nor rest uses the variable.
    std::optional<Index> slope(const std::string& variable) const;

    /// Rebuilds from the leaves up, putting what `replace` returns in place of an atom.
    Index rewrite(const std::function<std::optional<Index>(const Atom&)>& replace) const;
    Index substitute(const std::map<std::string, Index>& values) const;
    /// Throws Error if a variable has no value.
    int64_t evaluate(const std::map<std::string, int64_t>& values) const;

    /// As in "2 * batch + min(4, n - 1)". Lexer::index reads it back.
    std::string text() const;

    friend bool operator==(const Index& a, const Index& b);

private:
    /// Most indices are constants. One lies here, so that it needs no allocation, and `terms_` is then empty.
    Term number_{0, {}};
    std::vector<Term> terms_;
};

/// What a polynomial cannot see into.
struct Atom {
    enum class Kind { Variable, Quotient, Remainder, Min, Max };
    Kind kind;
    Index left, right;
    std::string text;  ///< A variable's name. Atoms are equal if their texts are.
};

Index operator+(const Index& a, const Index& b);
Index operator-(const Index& a, const Index& b);
Index operator-(const Index& a);
Index operator*(const Index& a, const Index& b);
Index operator/(const Index& a, const Index& b);
Index operator%(const Index& a, const Index& b);
Index min(const Index& a, const Index& b);
Index max(const Index& a, const Index& b);
Index ceil_div(const Index& a, const Index& b);
Index round_up(const Index& a, const Index& multiple);

using Shape = std::vector<Index>;

Index product(std::span<const Index> factors);
Index bytes_of(DType dtype, std::span<const Index> shape);
/// The strides of a dense row-major array, in elements.
Shape dense_strides(std::span<const Index> shape);
/// The sum of indices[i] * strides[i]. Quotients and remainders that `delinearize` made cancel.
Index linearize(std::span<const Index> indices, std::span<const Index> strides);
/// The row-major subscripts of element `offset`.
Shape delinearize(const Index& offset, std::span<const Index> shape);
/// As in "[batch, 3, 224]".
std::string text_of(std::span<const Index> shape);

}  // namespace Mln

template <>
struct fmt::formatter<Mln::Index> : fmt::formatter<fmt::string_view> {
    format_context::iterator format(const Mln::Index& index, format_context& context) const;
};
