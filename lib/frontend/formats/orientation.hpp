// Finds the matrix that a weight is best stored as: the one whose rows run along what its reader sums over.
#pragma once

#include "graph/graph.hpp"

namespace Mln {

/// `extent` elements of a weight, `step` apart in the checkpoint.
struct Stride {
    int64_t extent, step;

    bool operator==(const Stride&) const = default;
};

/// Nested loops over elements, the outermost first. None has the extent 1, and no two could be one.
using Walk = std::vector<Stride>;

int64_t count_of(const Walk& walk);
/// Where in the checkpoint's tensor the walk is after so many steps.
int64_t offset_at(const Walk& walk, int64_t position);

/// Every element of a weight, once.
struct Matrix {
    Walk rows, columns;

    Shape shape() const { return {count_of(rows), count_of(columns)}; }
    bool has_dense_rows() const { return columns.empty() || (columns.size() == 1 && columns[0].step == 1); }
    bool operator==(const Matrix&) const = default;
};

/// With the rows that the checkpoint has.
Matrix as_stored(const Node& weight);

/// An operand that is the weight, or follows from it by transposes, reshapes and casts, and is read by rows.
struct RowReader {
    NodeId node;
    size_t operand;
    Matrix matrix;
    std::vector<size_t> order;  ///< The operand's axes as the matrix has them.
    bool sums;                  ///< Otherwise it looks rows up.
};

std::vector<RowReader> row_readers(const Graph& graph, const Node& weight);

}  // namespace Mln
