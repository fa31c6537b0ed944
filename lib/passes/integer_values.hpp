// What the graph alone shows of an integer tensor: its range, and the codes that it counts the steps of.
#pragma once

#include "graph/graph.hpp"
#include "loop/dot_product.hpp"

namespace Mln {

/// The value of a literal that is one integer.
std::optional<int64_t> scalar_of(const Graph& graph, Value value);

/// As far as types, literals, casts, sums and clamps show it. The type must be one of integers.
ValueRange range_of(const Graph& graph, Value value);

/// A tensor that is `codes - zero_point`, without wrapping.
struct Centred {
    Value codes;  ///< Of i8 or u8.
    int64_t zero_point = 0;
};

/// Bytes are their own codes.
std::optional<Centred> as_centred(const Graph& graph, Value value);

/// A tensor that is `rest + offset`. The offset is 0 unless a literal is added or subtracted last.
struct Offset {
    Value rest;
    int64_t offset = 0;
};

Offset as_offset(const Graph& graph, Value value);

}  // namespace Mln
