// What is known about variables, and what follows from it for symbolic integers.
#pragma once

#include <array>

#include "support/index.hpp"

namespace Mln {

/// An extent that stays open until the model runs.
struct Dimension {
    std::string name;
    int64_t min = 1;
    int64_t max = 1;
    int64_t multiple_of = 1;
    bool found = false;  ///< The model finds its value in the data. Otherwise the caller gives it.

    bool operator==(const Dimension&) const = default;
};

/// Whether the index uses one of these dimensions that is found in the data.
bool depends_on_data(const Index& index, std::span<const Dimension> dimensions);
/// The index itself, or its upper bound if it depends on data. Room must be made before the data is seen.
Index bound_in_advance(const Index& index, std::span<const Dimension> dimensions);

/// Both ends are included.
struct Interval {
    Index min, max;
};

/// Variables in the order of their declaration. A variable's bounds may use earlier ones.
/// Every answer is safe: "cannot prove" and "no bound" are always possible.
class Ranges {
public:
    Ranges() = default;
    explicit Ranges(std::span<const Dimension> dimensions);

    void declare(const std::string& name, Interval interval, int64_t multiple_of = 1);
    bool declares(std::string_view name) const { return depth_of(name) >= 0; }
    /// The position of a variable's declaration, or -1.
    int depth_of(std::string_view name) const;
    /// That of the last declared variable in `index`, or -1.
    int depth_of(const Index& index) const;
    /// Null if the variable is not declared.
    const Interval* interval_of(std::string_view name) const;
    int size() const { return static_cast<int>(variables_.size()); }

    std::optional<int64_t> upper_bound(const Index& index) const;
    std::optional<int64_t> lower_bound(const Index& index) const;
    bool proves_at_most(const Index& a, const Index& b) const;
    bool proves_equal(const Index& a, const Index& b) const;

    /// Drops the minima, maxima, quotients and remainders that the ranges decide.
    Index simplify(const Index& index) const;

    /// The values that `index` takes as the variables from `depth` on vary, in terms of those before.
    std::optional<Interval> sweep(const Index& index, int depth) const;

private:
    struct Variable {
        std::string name;
        Interval interval;
        int64_t multiple_of;
        int chain;  ///< What its entry in `chains_` was before.
    };

    std::optional<Index> simplify_division(const Atom& atom) const;
    std::optional<Interval> sweep(const Atom& atom, int depth) const;

    /// A graph may have thousands of variables. A standard map of them would make copies slow.
    static constexpr size_t chain_count = 256;
    static size_t chain_of(std::string_view name);

    std::vector<Variable> variables_;
    std::array<int, chain_count>
        chains_{};  ///< By a name's hash: how many variables there are up to the last such one.
};

}  // namespace Mln
