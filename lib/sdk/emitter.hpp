// Turns one operation of the SDK into nodes, which all have that operation as their origin.
#pragma once

#include "sdk/tracer.hpp"

namespace Mln::Sdk {

using Tensors = std::vector<Tensor>;

class Emitter {
public:
    /// Runs `body` for an operation of this kind. If that throws Error, adds the module's path and the operands' types.
    static Tensor run(Operations& operations, std::string_view kind, const Tensors& operands,
                      const std::function<Tensor(Emitter&)>& body);
    /// An operation that is a single node.
    static Tensor run(Operations& operations, std::string_view kind, const Tensors& operands, Opcode opcode,
                      const Attributes& attributes = {});

    /// The node that has the operation's own name.
    Tensor main(Opcode opcode, const Tensors& operands, const Attributes& attributes = {});
    /// Any other, named as in "model.conv1/transpose".
    Tensor helper(Opcode opcode, const Tensors& operands, const Attributes& attributes = {});
    Tensor scalar(double value, DType dtype);

    Mln::Shape indices(const Shape& shape) const { return tracer_.indices(shape); }

private:
    Emitter(const Module& module, std::string_view kind);
    Tensor emit(const std::string& name, Opcode opcode, const Tensors& operands, const Attributes& attributes);

    Tracer& tracer_;
    std::string path_, origin_;
};

/// The operands, and after them the last one if it is given.
Tensors with_optional(Tensors operands, const std::optional<Tensor>& last);

}  // namespace Mln::Sdk
