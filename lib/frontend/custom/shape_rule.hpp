// Runs a provider's shape rule on symbolic extents, through the C interface of mln/c/operator.h.
#pragma once

#include <mln/c/operator.h>

#include "graph/node.hpp"
#include "loop/custom_call.hpp"

namespace Mln {

struct RuleInput {
    TensorType type;
    std::optional<Shape> values;  ///< Its elements, if they are known and `shows_values`.
};

/// Whether it is a list of integers that is short enough for a rule to be given its elements.
bool shows_values(const TensorType& type);

struct RuleQuestion {
    const Ranges& ranges;
    const CustomAttributes& options;
    std::vector<std::optional<RuleInput>> inputs;  ///< Nothing for one that is left out.
    size_t output_count = 0;
};

struct RuleAnswer {
    struct Equality {
        Index a, b;
        std::string what;
    };

    std::vector<TensorType> results;
    std::vector<Equality> equalities;  ///< What the rule requires. None has been tested.
};

/// Throws Error if the rule refuses, or breaks the interface's rules.
RuleAnswer ask_shape_rule(const mln_operator& definition, const RuleQuestion& question);

}  // namespace Mln
