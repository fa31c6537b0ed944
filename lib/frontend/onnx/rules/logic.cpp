// Comparisons, selection, and operations on bools and on bits.
#include <cmath>

#include "frontend/onnx/rules/elementwise.hpp"
#include "support/lexer.hpp"

namespace Mln::Onnx {
namespace {

Outputs exclusive_or(const Call& call) {
    if (call.input(0).dtype() != DType::Bool) fail("it needs bools, not {}", name_of(call.input(0).dtype()));
    return binary(Opcode::NotEqual)(call);
}

Outputs is_nan(const Call& call) {
    return emit(Opcode::NotEqual, {call.input(0), call.input(0)});
}

Outputs is_infinite(const Call& call) {
    const Tensor x = call.input(0);
    if (!is_float(x.dtype())) fail("it needs floats, not {}", name_of(x.dtype()));
    const bool positive = call.flag("detect_positive", true), negative = call.flag("detect_negative", true);
    if (positive && negative) return equal(emit(Opcode::Abs, {x}), HUGE_VAL);
    if (positive || negative) return equal(x, positive ? HUGE_VAL : -HUGE_VAL);
    return filled(call.builder().literal(DType::Bool, {}, {0.0}), x.shape());
}

Outputs complement(const Call& call) {
    const Tensor x = call.input(0);
    return emit(Opcode::BitwiseXor, {x, call.builder().literal(x.dtype(), {}, {int64_t{-1}})});
}

Outputs shift(const Call& call) {
    const std::string direction = call.text_attribute("direction");
    if (direction != "LEFT" && direction != "RIGHT")
        fail("its direction is {}, not \"LEFT\" or \"RIGHT\"", quote(direction));
    return emit(direction == "LEFT" ? Opcode::LeftShift : Opcode::RightShift, {call.input(0), call.input(1)});
}

}  // namespace

Rules logic_rules() {
    return {
        {"Equal", 1, binary(Opcode::Equal), "No strings."},
        {"Less", 1, binary(Opcode::Less)},
        {"Greater", 1, binary(Opcode::Greater)},
        {"LessOrEqual", 12, binary(Opcode::LessEqual)},
        {"GreaterOrEqual", 12, binary(Opcode::GreaterEqual)},
        {"IsNaN", 9, is_nan},
        {"IsInf", 10, is_infinite},
        {"Not", 1, unary(Opcode::LogicalNot)},
        {"And", 1, binary(Opcode::LogicalAnd)},
        {"Or", 1, binary(Opcode::LogicalOr)},
        {"Xor", 1, exclusive_or},
        {"Where", 9, [](const Call& call) { return select(call.input(0), call.input(1), call.input(2)); }},
        {"BitwiseNot", 18, complement},
        {"BitwiseAnd", 18, binary(Opcode::BitwiseAnd)},
        {"BitwiseOr", 18, binary(Opcode::BitwiseOr)},
        {"BitwiseXor", 18, binary(Opcode::BitwiseXor)},
        {"BitShift", 11, shift},
    };
}

}  // namespace Mln::Onnx
