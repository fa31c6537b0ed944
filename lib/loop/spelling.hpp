// The words of the loop IR's text form, each list in the order of its enum.
#pragma once

#include <array>

#include "loop/host.hpp"

namespace Mln::Syntax {

template <size_t Count>
using Words = std::array<std::string_view, Count>;

inline constexpr Words<4> role_words{"input", "constant", "output", "temporary"};
inline constexpr Words<4> space_words{"global", "shared", "private", "fragment"};
inline constexpr Words<15> binding_words{"serial",   "unroll",      "vector",    "dot",      "parallel",
                                         "grid_x",   "grid_y",      "grid_z",    "thread_x", "thread_y",
                                         "thread_z", "cooperative", "pipelined", "mma",      "fragment"};
inline constexpr Words<6> storage_words{"input", "output", "state", "workspace", "constant", "view"};
inline constexpr Words<2> device_words{name_of(Device::Local), name_of(Device::Cuda)};

/// A variable with one of these names is written with a `$` before it.
inline constexpr Words<4> literal_words{"true", "false", "inf", "nan"};

/// How tightly a form holds its operands.
enum class Precedence { Comparison, Sum, Product, Prefix, Call };

struct Spelling {
    Op op;
    std::string_view text;
    Precedence precedence;
    size_t operand_count;
};

/// Each Op from Neg on.
inline constexpr std::array spellings{
    Spelling{Op::Neg, "-", Precedence::Prefix, 1},
    Spelling{Op::Abs, "abs", Precedence::Call, 1},
    Spelling{Op::Sqrt, "sqrt", Precedence::Call, 1},
    Spelling{Op::Exp, "exp", Precedence::Call, 1},
    Spelling{Op::Erf, "erf", Precedence::Call, 1},
    Spelling{Op::Tanh, "tanh", Precedence::Call, 1},
    Spelling{Op::Log, "log", Precedence::Call, 1},
    Spelling{Op::Sin, "sin", Precedence::Call, 1},
    Spelling{Op::Cos, "cos", Precedence::Call, 1},
    Spelling{Op::Floor, "floor", Precedence::Call, 1},
    Spelling{Op::Round, "round", Precedence::Call, 1},
    Spelling{Op::Add, "+", Precedence::Sum, 2},
    Spelling{Op::Sub, "-", Precedence::Sum, 2},
    Spelling{Op::Mul, "*", Precedence::Product, 2},
    Spelling{Op::Div, "/", Precedence::Product, 2},
    Spelling{Op::Rem, "rem", Precedence::Call, 2},
    Spelling{Op::Pow, "pow", Precedence::Call, 2},
    Spelling{Op::Atan2, "atan2", Precedence::Call, 2},
    Spelling{Op::And, "and", Precedence::Call, 2},
    Spelling{Op::Or, "or", Precedence::Call, 2},
    Spelling{Op::Xor, "xor", Precedence::Call, 2},
    Spelling{Op::ShiftLeft, "shift_left", Precedence::Call, 2},
    Spelling{Op::ShiftRight, "shift_right", Precedence::Call, 2},
    Spelling{Op::Min, "min", Precedence::Call, 2},
    Spelling{Op::Max, "max", Precedence::Call, 2},
    Spelling{Op::Less, "<", Precedence::Comparison, 2},
    Spelling{Op::Equal, "==", Precedence::Comparison, 2},
    Spelling{Op::Select, "select", Precedence::Call, 3},
};

constexpr const Spelling& spelling_of(Op op) {
    return spellings.at(static_cast<size_t>(op) - static_cast<size_t>(Op::Neg));
}

}  // namespace Mln::Syntax
