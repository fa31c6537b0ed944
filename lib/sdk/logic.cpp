// Comparisons, selections, and operations on bools and on bits.
#include <mln/sdk/functional.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

bool are_bools(const Operand& left, const Operand& right) {
    const std::optional<Tensor>& tensor = left.tensor ? left.tensor : right.tensor;
    return tensor && tensor->dtype() == DType::Bool;
}

}  // namespace

Tensor Equal::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "equal", Opcode::Equal, left, right);
}

Tensor NotEqual::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "not_equal", Opcode::NotEqual, left, right);
}

Tensor LessEqual::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "less_equal", Opcode::LessEqual, left, right);
}

Tensor Greater::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "greater", Opcode::Greater, left, right);
}

Tensor GreaterEqual::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "greater_equal", Opcode::GreaterEqual, left, right);
}

Tensor LogicalAnd::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "logical_and", Opcode::LogicalAnd, left, right);
}

Tensor LogicalOr::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "logical_or", Opcode::LogicalOr, left, right);
}

Tensor BitwiseAnd::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "bitwise_and", are_bools(left, right) ? Opcode::LogicalAnd : Opcode::BitwiseAnd, left,
                  right);
}

Tensor BitwiseOr::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "bitwise_or", are_bools(left, right) ? Opcode::LogicalOr : Opcode::BitwiseOr, left,
                  right);
}

Tensor BitwiseXor::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "bitwise_xor", are_bools(left, right) ? Opcode::NotEqual : Opcode::BitwiseXor, left,
                  right);
}

Tensor LeftShift::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "left_shift", Opcode::LeftShift, left, right);
}

Tensor RightShift::build(Operations& operations, const Operand& left, const Operand& right) {
    return binary(operations, "right_shift", Opcode::RightShift, left, right);
}

Tensor LogicalNot::build(Operations& operations, const Tensor& x) {
    return Emitter::run(operations, "logical_not", {x}, Opcode::LogicalNot);
}

Tensor Where::build(Operations& operations, const Tensor& condition, const Operand& chosen, const Operand& otherwise) {
    const Tensors tensors = with_optional(with_optional({condition}, chosen.tensor), otherwise.tensor);
    const DType dtype = tensors.size() > 1 ? tensors[1].dtype() : DType::Float32;
    return Emitter::run(operations, "where", tensors, [&](Emitter& emit) {
        return emit.main(Opcode::SelectV2, {condition, emit.tensor(chosen, dtype), emit.tensor(otherwise, dtype)});
    });
}

Tensor Bitcast::build(Operations& operations, const Tensor& input, DType dtype) {
    return Emitter::run(operations, "bitcast", {input}, Opcode::Bitcast, {{"dtype", dtype_name(dtype)}});
}

}  // namespace Mln::Sdk::Functional
