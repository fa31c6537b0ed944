// The nests that a GPU's special instructions stand for. Transformations and the emitter recognise them alike.
#pragma once

#include "loop/launch.hpp"

namespace Mln {

using Buffers = std::map<std::string, const KernelBuffer*>;

/// `target = source`, or `target = when(conditions) { source } else { a constant }`.
struct TileCopy {
    Access target, source;
    Shape conditions;
    bool fills_with_zeros = true;
};

std::optional<TileCopy> as_tile_copy(const Statement& statement);

/// Whether each `lanes` iterations of a loop from 0 copy one aligned piece, and agree on the conditions.
bool moves_whole_pieces(const TileCopy& copy, const std::string& variable, int64_t lanes, const Buffers& buffers,
                        const Ranges& ranges);

/// The loops of a cooperative nest, outermost first.
std::vector<const Loop*> cooperative_nest(const Loop& outermost);

/// The body of a loop that can be pipelined: allocations and copies, a barrier, the work, and a barrier.
struct Pipeline {
    std::span<const Statement> copies, work;
};

/// Fills `pipeline`, or says why it cannot.
Refusal match_pipeline(const Loop& loop, Pipeline& pipeline);

/// reduce k { map i { map j { result[i, j] += f32(left[i, k]) * f32(right[k, j]) } } }
struct MatrixProduct {
    /// In shared memory, in aligned rows of eight elements.
    struct Operand {
        Access access;
        bool along_depth = true;  ///< Those rows run along k.
    };

    /// One mma instruction covers half as many columns, but operands are loaded for two at once.
    static constexpr int64_t step = 16;

    const Loop *depth = nullptr, *rows = nullptr, *columns = nullptr;
    Operand left, right;
    std::string result;
    DType dtype = DType::Float16;
};

/// Fills `product`, or says why it cannot.
Refusal match_matrix_product(const Loop& loop, const Buffers& buffers, const Ranges& ranges, MatrixProduct& product);

/// The inner loop, if `rows` and it run over the whole of a matrix of this shape.
const Loop* columns_of_nest(const Loop& rows, const Shape& shape);

}  // namespace Mln
