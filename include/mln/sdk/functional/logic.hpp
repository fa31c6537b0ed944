// Comparisons, selections, and operations on bools and on bits.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Equal {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

struct NotEqual {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

struct LessEqual {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

struct Greater {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

struct GreaterEqual {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

struct LogicalAnd {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

struct LogicalOr {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

struct BitwiseAnd {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

struct BitwiseOr {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

struct BitwiseXor {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

struct LeftShift {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

/// Keeps the sign of a signed integer.
struct RightShift {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

struct LogicalNot {
    static Tensor build(Operations& operations, const Tensor& x);
};

/// `chosen` where the condition holds, and elsewhere `otherwise`.
struct Where {
    static Tensor build(Operations& operations, const Tensor& condition, const Operand& chosen,
                        const Operand& otherwise);
};
using Select = Where;

/// The same bits as another type. A narrower type adds a last axis for an element's pieces, lowest first, and a wider
/// one takes that axis away.
struct Bitcast {
    static Tensor build(Operations& operations, const Tensor& input, DType dtype);
};

}  // namespace Mln::Sdk::Functional
