// Arithmetic on each element.
#pragma once

#include <mln/sdk/operations.hpp>

namespace Mln::Sdk::Functional {

struct Sin {
    static Tensor build(Operations& operations, const Tensor& x);
};

struct Cos {
    static Tensor build(Operations& operations, const Tensor& x);
};

struct Log {
    static Tensor build(Operations& operations, const Tensor& x);
};

struct Erf {
    static Tensor build(Operations& operations, const Tensor& x);
};

struct Square {
    static Tensor build(Operations& operations, const Tensor& x);
};

struct Sign {
    static Tensor build(Operations& operations, const Tensor& x);
};

struct Floor {
    static Tensor build(Operations& operations, const Tensor& x);
};

struct Ceil {
    static Tensor build(Operations& operations, const Tensor& x);
};

/// To the nearest whole number, and halves to the even one.
struct Round {
    static Tensor build(Operations& operations, const Tensor& x);
};

struct Pow {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

struct FloorDivide {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

/// Has the sign of `right`.
struct Remainder {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

/// Has the sign of `left`.
struct Fmod {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

struct Atan2 {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

struct SquaredDifference {
    static Tensor build(Operations& operations, const Operand& left, const Operand& right);
};

}  // namespace Mln::Sdk::Functional
