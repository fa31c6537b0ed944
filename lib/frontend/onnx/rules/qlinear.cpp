// ONNX Runtime's quantised forms of operators that sum no products. Each dequantises, computes and quantises.
#include "frontend/onnx/rules/common.hpp"
#include "frontend/onnx/rules/elementwise.hpp"
#include "frontend/onnx/rules/quantization.hpp"

namespace Mln::Onnx {
namespace {

Importer quantized_unary(Tensor (*function)(const Call&, const Tensor&)) {
    return [function](const Call& call) {
        return quantized_output(call, function(call, dequantized_input(call, 0)), 3, call.input(0).dtype());
    };
}

Importer quantized_binary(Opcode opcode) {
    return [opcode](const Call& call) {
        const Tensor result = emit(opcode, {dequantized_input(call, 0), dequantized_input(call, 3)});
        return quantized_output(call, result, 6, call.input(0).dtype());
    };
}

Tensor sigmoid(const Call&, const Tensor& x) {
    return emit(Opcode::Logistic, {x});
}

Tensor leaky_relu(const Call& call, const Tensor& x) {
    return emit(Opcode::LeakyRelu, {x}, {{"alpha", call.real_attribute("alpha", 0.01F)}});
}

/// The attribute `opset` is that of the Softmax which this replaced.
Tensor softmax(const Call& call, const Tensor& x) {
    const int64_t axis = x.axis(call.int_attribute("axis", -1));
    const Tensor rows = call.int_attribute("opset") < 13 ? merged_from(x, axis) : x;
    return reshape(emit(Opcode::Softmax, {rows}, {{"axis", axis}}), x.shape());
}

Tensor mean(const Call& call, const Tensor& x) {
    return reduce(Opcode::Mean, x, listed_axes(x, call.ints_attribute("axes")), call.flag("keepdims", true));
}

Outputs quantized_concat(const Call& call) {
    Tensors parts;
    for (size_t position = 2; position < call.input_count(); position += 3)
        parts.push_back(quantized_output(call, dequantized_input(call, position), 0, call.input(position).dtype()));
    return concatenate(parts, call.int_attribute("axis"));
}

Outputs quantized_where(const Call& call) {
    const Tensor chosen = dequantized_input(call, 1), otherwise = dequantized_input(call, 4);
    return quantized_output(call, select(call.input(0), chosen, otherwise), 7, call.input(1).dtype());
}

}  // namespace

Rules qlinear_rules() {
    return {
        {"com.microsoft.QLinearAdd", 1, quantized_binary(Opcode::Add)},
        {"com.microsoft.QLinearMul", 1, quantized_binary(Opcode::Mul)},
        {"com.microsoft.QLinearSigmoid", 1, quantized_unary(sigmoid)},
        {"com.microsoft.QLinearLeakyRelu", 1, quantized_unary(leaky_relu)},
        {"com.microsoft.QLinearSoftmax", 1, quantized_unary(softmax)},
        {"com.microsoft.QLinearReduceMean", 1, quantized_unary(mean)},
        {"com.microsoft.QLinearConcat", 1, quantized_concat},
        {"com.microsoft.QLinearWhere", 1, quantized_where},
    };
}

}  // namespace Mln::Onnx
