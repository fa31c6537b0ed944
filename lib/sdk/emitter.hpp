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
    /// As `main`, for a node that runs regions.
    Tensors control(Opcode opcode, const Tensors& operands, std::vector<RegionId> regions);
    /// All results of the node that `main` or `helper` returned the first of.
    Tensors results_of(const Tensor& first) const { return tracer_.results_of(first); }

    // Helper nodes that many operations need.
    Tensor scalar(double value, DType dtype);
    Tensor literal(const std::vector<double>& values, DType dtype, const Shape& shape);
    /// The operand's tensor, or its number as a scalar of that type.
    Tensor tensor(const Operand& operand, DType dtype);
    /// An i64 scalar.
    Tensor value_of(const Extent& extent);
    Tensor reshape(const Tensor& tensor, const Shape& shape);
    Tensor permute(const Tensor& tensor, const Mln::Shape& order);
    /// Moves axis 1 to the end, and back.
    Tensor channels_last(const Tensor& tensor);
    Tensor channels_first(const Tensor& tensor);
    /// A vector, shaped to broadcast along axis 1 of `input`.
    Tensor per_channel(const Tensor& vector, const Tensor& input);
    Tensor full(double value, DType dtype, const Shape& shape);
    /// `count` values in i64, from `first` on.
    Tensor positions(const Extent& count, int64_t first = 0, int64_t step = 1);
    /// The tensor itself, if it has that type.
    Tensor cast(const Tensor& tensor, DType dtype);

    Mln::Shape indices(const Shape& shape) const { return tracer_.indices(shape); }

private:
    Emitter(const Module& module, std::string_view kind);
    [[noreturn]] void blame(const Error& error, std::string_view kind, const Tensors& operands) const;
    Tensor emit(const std::string& name, Opcode opcode, const Tensors& operands, const Attributes& attributes,
                std::vector<RegionId> regions = {});

    Tracer& tracer_;
    std::string path_, origin_;
};

/// The operands, and after them the last one if it is given.
Tensors with_optional(Tensors operands, const std::optional<Tensor>& last);

/// 0, 1 and so on, for each axis.
Mln::Shape axes_in_order(const Tensor& tensor);

/// Throws Error unless the tensor has that many axes.
void require_rank(const Tensor& tensor, size_t rank);

/// The product of the extents of the axes from `first` up to, but without, `last`.
Extent size_of(const Shape& shape, size_t first, size_t last);

/// The value of a `dtype` attribute.
std::string dtype_name(DType dtype);

/// An elementwise operation of one node, whose numbers take the type of its tensor.
Tensor binary(Operations& operations, std::string_view kind, Opcode opcode, const Operand& left, const Operand& right);

}  // namespace Mln::Sdk
