// The nest that a CPU's dot-product instructions stand for. The transformation and the emitter recognise it alike.
#pragma once

#include "loop/kernel.hpp"
#include "transform/recorder.hpp"

namespace Mln {

/// The factors of `sum += i32(a) * i32(b)`, or of the same from bf16 to f32, before they are widened.
struct DotFactors {
    const Expr* shared;    ///< The same in all lanes.
    const Expr* per_lane;  ///< Follows the variable of the lanes.
};

std::optional<DotFactors> dot_factors(const Statement& step, const std::string& lane_variable);

/// reduce k { map i unroll { map j vector { sum[i, j] += i32(a[i, k]) * i32(b[j, k]) } } }, with any number of maps i.
struct DotNest {
    const Loop* lanes = nullptr;
    DotFactors factors;
};

/// Fills `nest` for instructions that take `group` neighbouring products at once, or says why it cannot.
Refusal match_dot_nest(const Loop& reduction, int64_t group, DotNest& nest);

/// The least and the most that an integer of up to 16 bits can be, as far as its type, masks and shifts show.
struct ValueRange {
    int64_t least, most;

    bool fits(DType dtype) const;
};

ValueRange range_of(const Expr& expr);

}  // namespace Mln
