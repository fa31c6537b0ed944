// The values that kernels compute: trees over scalars. A vector loop widens them when code is generated.
#pragma once

#include <variant>

#include "support/index.hpp"

namespace Mln {

/// One element of a buffer.
struct Access {
    std::string buffer;
    Shape indices;

    bool operator==(const Access&) const = default;
};

/// A float of any width, already rounded to its type, or an integer or bool, already wrapped to its type.
using Scalar = std::variant<double, int64_t>;

enum class Op {
    Constant,
    Variable,  ///< Bound by a Let, or by a Combiner.
    Index,     ///< The value of indices[0], an i64.
    Load,
    Guard,    ///< operands[0] if all `indices` are at least 0, else operands[1]. Only the chosen one is evaluated.
    Cast,     ///< Float to integer truncates and saturates, with NaN as 0. Integers wrap. To bool is `!= 0`.
    Bitcast,  ///< The same bits as another type of the same width.
    Neg,
    Abs,
    Sqrt,
    Exp,
    Erf,
    Tanh,
    Log,
    Sin,
    Cos,
    Floor,
    Round,  ///< To the nearest whole number, and halves to the even one.
    Add,    ///< Integer arithmetic wraps. The sum of bools is their "or".
    Sub,
    Mul,
    Div,  ///< Integer division truncates, and gives 0 for a divisor of 0.
    Rem,  ///< What Div leaves if it truncates, exactly. For integers, 0 for a divisor of 0.
    Pow,  ///< Of floats, as C's pow.
    Atan2,
    And,  ///< And, Or and Xor work on the bits of integers and bools.
    Or,
    Xor,
    ShiftLeft,   ///< A count that is negative or not below the width shifts every bit out.
    ShiftRight,  ///< Likewise. A signed integer keeps its sign.
    Min,         ///< Min and Max give NaN if either operand is NaN, and operands[0] if the two compare equal.
    Max,
    Less,
    Equal,
    Select,  ///< Evaluates all three operands.
};

struct Expr {
    Op op = Op::Constant;
    DType dtype = DType::Float32;
    std::vector<Expr> operands;
    Scalar constant;
    std::string variable;
    Access access;
    Shape indices;
};

/// Rounds or wraps the value to the type, as Op::Cast does.
Scalar convert(Scalar value, DType dtype);

Expr constant(DType dtype, Scalar value);
/// The lowest or highest value of a type; infinity for floats.
Expr lowest(DType dtype);
Expr highest(DType dtype);
Expr variable(DType dtype, std::string name);
Expr index_value(Index index);
Expr load(DType dtype, Access access);
/// Just `value` if there are no conditions.
Expr guard(Shape conditions, Expr value, Expr otherwise);
/// Just `value` if it has that type.
Expr cast(DType dtype, Expr value);
Expr bitcast(DType dtype, Expr value);
/// Any Op from Neg on. The result's type follows from the operands.
Expr compute(Op op, std::vector<Expr> operands);

Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator*(Expr a, Expr b);
Expr operator/(Expr a, Expr b);
Expr operator-(Expr a);
Expr minimum(Expr a, Expr b);
Expr maximum(Expr a, Expr b);
Expr less(Expr a, Expr b);
Expr equal(Expr a, Expr b);
Expr select(Expr condition, Expr a, Expr b);
// Of bools. Both operands are evaluated.
Expr both(Expr a, Expr b);
Expr either(Expr a, Expr b);
Expr negation(Expr a);

/// How a reduction merges a tuple of values into its tuple of accumulators. It is associative and commutative.
struct Combiner {
    std::vector<Expr> identities;
    /// The new accumulators, in terms of the variables a0, a1, ... (old) and b0, b1, ... (values).
    std::vector<Expr> results;
};

/// The combiner of one accumulator under Add, Mul, Min or Max.
Combiner simple_combiner(Op op, DType dtype);
/// The Op, if this is what simple_combiner makes.
std::optional<Op> simple_op(const Combiner& combiner);

}  // namespace Mln
