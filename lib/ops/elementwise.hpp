// How an operator is made out of a formula over its operands' elements.
#pragma once

#include "ops/families.hpp"

namespace Mln {

/// The operands' elements at one position.
struct Point {
    const Node& node;
    KernelBuilder& kernel;
    std::vector<Expr> operands;

    const Expr& x() const { return operands.front(); }
    const Expr& y() const { return operands.at(1); }
    /// An operand that a formula may use many times.
    Expr named(size_t operand) const { return kernel.let(operand == 0 ? "x" : "y", operands.at(operand)); }
    Expr number(double value) const { return constant(x().dtype, value); }
};

using Formula = std::function<Expr(const Point&)>;
/// Gives the result's element type, and throws Error for operands or attributes that are not valid.
using TypeRule = DType (*)(const Inference&);

/// The operands broadcast as in numpy.
Operator elementwise(Opcode opcode, std::vector<OperandSpec> operands, TypeRule dtype, const Formula& formula,
                     std::vector<AttributeSpec> attributes = {});
Formula primitive(Op op);

/// The type that all operands share, which must not be bool.
DType common_number_dtype(const Inference& inference);

}  // namespace Mln
