#include "driver/verify/sizes.hpp"

#include <algorithm>
#include <cmath>

#include "support/diagnostic.hpp"

namespace Mln {
namespace {

/// In operations of the plain build, which does about a billion in a second.
constexpr double affordable_cost = 2e9;
/// An element of an input is charged this much, as the count leaves out work on integers.
constexpr double cost_of_element = 2e3;
/// A model that is costly even at its smallest may still grow by this factor.
constexpr double affordable_growth = 4;
/// How far a dimension is moved to satisfy the checks.
constexpr int64_t most_steps_to_mend = 256;

}  // namespace

SampleSizes::SampleSizes(std::span<const Dimension> dimensions, const Metadata::Entrypoint& entry)
    : dimensions_(dimensions), entry_(entry) {
    const Ranges given(dimensions);
    const auto is_given = [&](const std::string& name) { return given.declares(name); };
    for (const Metadata::Check& check : entry.checks)
        if (!check.value.constant() && std::ranges::all_of(check.value.variables(), is_given))
            checks_.push_back(check.value);
}

int64_t SampleSizes::count_broken_checks(const DimensionValues& values) const {
    return std::ranges::count_if(checks_, [&](const Index& check) {
        try {
            return check.evaluate(values) != 0;
        } catch (const Error&) {
            return true;  // It divides by an extent that is 0 here.
        }
    });
}

double SampleSizes::cost_of(const DimensionValues& values) const try {
    double cost = 0;
    for (const Metadata::Call& call : entry_.calls) cost += static_cast<double>(call.float_operations.evaluate(values));
    for (const Metadata::Port& input : entry_.inputs)
        cost += cost_of_element * static_cast<double>(product(input.shape).evaluate(values));
    return cost;
} catch (const Error&) {
    return HUGE_VAL;  // The count overflows.
}

/// Moves one dimension after another to the nearest value that breaks the fewest checks.
DimensionValues SampleSizes::mended(DimensionValues values) const {
    int64_t fewest = count_broken_checks(values);
    for (const Dimension& dimension : dimensions_) {
        DimensionValues trial = values;
        const int64_t start = values.at(dimension.name);
        for (int64_t step = 1; step <= most_steps_to_mend && fewest > 0; ++step) {
            for (const int64_t value : {start - step * dimension.multiple_of, start + step * dimension.multiple_of}) {
                // Empty tensors would satisfy most checks, and test nothing.
                if (value < 1 || !allows(dimension, value)) continue;
                trial[dimension.name] = value;
                if (const int64_t broken = count_broken_checks(trial); broken < fewest) {
                    fewest = broken;
                    values = trial;
                }
            }
        }
    }
    return values;
}

DimensionValues SampleSizes::within_reach(int64_t steps) const {
    DimensionValues values;
    for (const Dimension& dimension : dimensions_)
        values[dimension.name] = std::min(smallest_value(dimension) + steps * dimension.multiple_of, dimension.max);
    return values;
}

DimensionValues SampleSizes::smallest() const {
    DimensionValues values;
    for (const Dimension& dimension : dimensions_) values[dimension.name] = dimension.min;
    return mended(values);
}

DimensionValues SampleSizes::largest() const {
    const double budget = std::max(affordable_cost, affordable_growth * cost_of(mended(within_reach(0))));
    int64_t steps = INT32_MAX;
    while (steps > 0 && cost_of(within_reach(steps)) > budget) steps = steps * 7 / 8;
    return mended(within_reach(steps));
}

DimensionValues SampleSizes::between(Random& random) const {
    DimensionValues values = largest();
    for (const Dimension& dimension : dimensions_) {
        int64_t& value = values.at(dimension.name);
        const int64_t least = std::min(smallest_value(dimension), value);
        value = least + dimension.multiple_of * draw({0, (value - least) / dimension.multiple_of}, random);
    }
    return mended(values);
}

}  // namespace Mln
