// What the rules of elementwise operators share.
#pragma once

#include "frontend/onnx/rule.hpp"

namespace Mln::Onnx {

using Importer = std::function<Outputs(const Call&)>;
using UnaryFunction = std::function<Tensor(const Tensor&)>;

/// For an operator that is one opcode.
Importer unary(Opcode opcode);
Importer binary(Opcode opcode);
/// The two inputs. Before opset 7, attributes said how the second lines up with the first.
std::pair<Tensor, Tensor> aligned_inputs(const Call& call);

/// For a function of several steps, whose result should be rounded once: 16-bit floats go through it as f32, and
/// integers as f64.
Tensor precisely(const Tensor& x, const UnaryFunction& function);
/// For an operator that is such a function of one float.
Importer formula(const UnaryFunction& function);

/// The tensor with its axes from `axis` on as one, which is how Softmax and its kin saw it before opset 13.
Tensor merged_from(const Tensor& x, int64_t axis);

/// log(1 + x) and exp(x) - 1, which keep their digits near 0.
Tensor log1p(const Tensor& x);
Tensor expm1(const Tensor& x);

}  // namespace Mln::Onnx
