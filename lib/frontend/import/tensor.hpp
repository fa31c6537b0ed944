// What importers compute with: a value of the graph under construction, and array operations that add nodes to it.
// Operands broadcast as in numpy, axes may be negative, and anything that is not valid throws Error.
#pragma once

#include "graph/node.hpp"
#include "support/diagnostic.hpp"

namespace Mln::Import {

class Builder;

using Integers = std::vector<int64_t>;

/// The model is valid, as far as is known, but mlnc cannot compile this part of it.
class Unsupported : public Error {
public:
    using Error::Error;
};

template <typename... Arguments>
[[noreturn]] void unsupported(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    throw Unsupported(Diagnostic{fmt::format(format, std::forward<Arguments>(arguments)...)});
}

class Tensor {
public:
    Tensor(Builder& builder, Value value) : builder_(&builder), value_(value) {}

    Builder& builder() const { return *builder_; }
    Value value() const { return value_; }
    const TensorType& type() const;
    DType dtype() const { return type().dtype; }
    const Shape& shape() const { return type().shape; }
    int64_t rank() const { return std::ssize(shape()); }
    /// The axis, counted from the front.
    int64_t axis(int64_t axis) const;
    const Index& extent(int64_t which) const { return shape()[axis(which)]; }
    Index size() const { return product(shape()); }

private:
    Builder* builder_;
    Value value_;
};

using Tensors = std::vector<Tensor>;

/// A tensor, or a number that takes the type of the tensor beside it.
class Operand {
public:
    Operand(Tensor tensor) : held_(tensor) {}
    Operand(double number) : held_(number) {}

    const Tensor* tensor() const { return std::get_if<Tensor>(&held_); }
    Tensor like(const Tensor& other) const;

private:
    std::variant<Tensor, double> held_;
};

Shape as_shape(const Integers& numbers);
/// Throws Unsupported if one is symbolic. `what` names them.
Integers as_integers(const Shape& extents, std::string_view what);

/// A node of any opcode with one result. Numbers take the type of the first tensor.
Tensor emit(Opcode opcode, const std::vector<Operand>& operands, Attributes attributes = {});

/// A scalar of the tensor's type.
Tensor number_like(const Tensor& tensor, double number);
Tensor filled(const Tensor& scalar, const Shape& shape);
/// The i64 numbers from 0 up to but not including `count`.
Tensor iota(Builder& builder, const Index& count);
/// An extent as a scalar.
Tensor scalar_of(Builder& builder, const Index& extent, DType dtype = DType::Int64);

Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
/// Of integers, it truncates.
Tensor operator/(const Operand& a, const Operand& b);
Tensor operator-(const Tensor& x);
Tensor minimum(const Operand& a, const Operand& b);
Tensor maximum(const Operand& a, const Operand& b);
Tensor clamp(const Tensor& x, const Operand& least, const Operand& most);
Tensor less(const Operand& a, const Operand& b);
Tensor at_most(const Operand& a, const Operand& b);
Tensor equal(const Operand& a, const Operand& b);
/// One of `a` and `b` must be a tensor.
Tensor select(const Tensor& condition, const Operand& a, const Operand& b);

// These add no node where they would change nothing.

Tensor cast(const Tensor& x, DType dtype);
Tensor reshape(const Tensor& x, const Shape& shape);
/// As reshape, but one extent may be -1, which stands for what the others leave.
Tensor reshape_inferring(const Tensor& x, Shape shape);
/// `axes` are positions in the result.
Tensor unsqueeze(const Tensor& x, const Integers& axes);
Tensor squeeze(const Tensor& x, const Integers& axes);
/// A vector with axes of extent 1 after it, so that it broadcasts along `axis` of a tensor of that rank.
Tensor along_axis(const Tensor& vector, int64_t axis, int64_t rank);
Tensor transpose(const Tensor& x, const Integers& permutation);
Tensor move_axis(const Tensor& x, int64_t from, int64_t to);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// Elements begin, begin + step, ... of one axis; `size` of them.
Tensor slice(const Tensor& x, int64_t axis, const Index& begin, const Index& size, int64_t step = 1);
Tensor concatenate(const Tensors& parts, int64_t axis);
/// `before` and `after` have an entry for each axis, and none is negative.
Tensor pad(const Tensor& x, const Shape& before, const Shape& after, const Operand& value = 0.0);

/// A negative index is an error when the model runs.
Tensor gather(const Tensor& table, const Tensor& indices, int64_t axis = 0);
/// For SUM, MEAN, REDUCE_MAX and the others of their family.
Tensor reduce(Opcode opcode, const Tensor& x, const Integers& axes, bool keep_dims = true);

/// What a Python slice selects along an axis of `length`, as `slice` takes it.
struct Stretch {
    Index begin, size;
};
/// An end that is left out is the axis's own. Negative ends count from the back, and both are clamped to the axis.
Stretch stretch_of(const Builder& builder, const Index& length, const std::optional<Index>& start,
                   const std::optional<Index>& stop, int64_t step);

}  // namespace Mln::Import
