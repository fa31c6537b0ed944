// Turns one operation of the SDK into nodes, which all have that operation as their origin.
#pragma once

#include "sdk/tracer.hpp"

namespace Mln::Sdk {

using Tensors = std::vector<Tensor>;

class Emitter {
public:
    /// Runs `body` for an operation of this kind. If that throws Error, adds the module's path and the operands' types.
    template <std::invocable<Emitter&> Body>
    static auto run(Operations& operations, std::string_view kind, const Tensors& operands, const Body& body) {
        Emitter emitter(Access::owner_of(operations), kind);
        try {
            return body(emitter);
        } catch (const Error& error) {
            emitter.blame(error, kind, operands);
        }
    }
    /// An operation that is a single node.
    static Tensor run(Operations& operations, std::string_view kind, const Tensors& operands, Opcode opcode,
                      const Attributes& attributes = {});

    /// The node that has the operation's own name.
    Tensor main(Opcode opcode, const Tensors& operands, const Attributes& attributes = {});
    /// Any other, named as in "model.conv1/transpose".
    Tensor helper(Opcode opcode, const Tensors& operands, const Attributes& attributes = {});
    /// All results of the node that `main` or `helper` returned the first of.
    Tensors results_of(const Tensor& first) const { return tracer_.results_of(first); }

    // Helper nodes that many operations need.
    Tensor scalar(double value, DType dtype);
    /// The operand's tensor, or its number as a scalar of that type.
    Tensor tensor(const Operand& operand, DType dtype);
    /// An i64 scalar.
    Tensor value_of(const Extent& extent);
    Tensor reshape(const Tensor& tensor, const Shape& shape);
    Tensor permute(const Tensor& tensor, const Mln::Shape& order);
    /// The tensor itself, if it has that type.
    Tensor cast(const Tensor& tensor, DType dtype);

    Mln::Shape indices(const Shape& shape) const { return tracer_.indices(shape); }

private:
    Emitter(const Module& module, std::string_view kind);
    [[noreturn]] void blame(const Error& error, std::string_view kind, const Tensors& operands) const;
    Tensor emit(const std::string& name, Opcode opcode, const Tensors& operands, const Attributes& attributes);

    Tracer& tracer_;
    std::string path_, origin_;
};

/// The operands, and after them the last one if it is given.
Tensors with_optional(Tensors operands, const std::optional<Tensor>& last);

/// The value of a `dtype` attribute.
std::string dtype_name(DType dtype);

/// An elementwise operation of one node, whose numbers take the type of its tensor.
Tensor binary(Operations& operations, std::string_view kind, Opcode opcode, const Operand& left, const Operand& right);

}  // namespace Mln::Sdk
