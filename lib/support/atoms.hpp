// For walks over formulas. Formulas share their parts, so one that is walked as a tree may take time that doubles with
// each level.
#pragma once

#include <unordered_map>

#include "support/index.hpp"

namespace Mln {

/// Each once, and ordered by name.
std::vector<const Atom*> variables_in(std::span<const Index> indices);
/// Those in the operands of an atom. They are noted when the atom is made.
std::span<const Atom* const> variables_within(const Atom& atom);

/// Whether there is a quotient, remainder, minimum or maximum in the index.
bool has_operations(const Index& index);

using AtomReplacement = std::function<std::optional<Index>(const Atom&)>;
using IndexChange = std::function<Index(const Index&)>;

/// Like Index::rewrite, but leaves the operands of its atoms to the caller.
Index rewrite_outermost(const Index& index, const IndexChange& rewrite_operand, const AtomReplacement& replace);

/// What one walk has found for each atom. The atoms must outlive it.
template <typename Result>
class AtomMemo {
public:
    Result get(const Atom& atom, const auto& compute) {
        if (atom.text.size() < shortest_kept) return compute();
        if (const auto found = results_.find(&atom); found != results_.end()) return found->second;
        return results_.emplace(&atom, compute()).first->second;
    }

private:
    /// A shorter one is walked again as quickly as it is looked up.
    static constexpr size_t shortest_kept = 128;

    std::unordered_map<const Atom*, Result> results_;
};

}  // namespace Mln
