// Quantising and dequantising.
#include "frontend/onnx/rules/quantization.hpp"

#include "frontend/onnx/rules/common.hpp"

namespace Mln::Onnx {
namespace {

using Conversion = std::function<Tensor(const Tensor&, const Quantization&)>;

Tensor converted(Opcode opcode, const Tensor& x, const Quantization& parameters) {
    const Tensor result = emit(opcode, {x, parameters.scale, parameters.zero_point});
    if (result.shape() != x.shape())
        fail("a scale of the shape {} and a zero point of the shape {} do not suit a tensor of the shape {}",
             text_of(parameters.scale.shape()), text_of(parameters.zero_point.shape()), text_of(x.shape()));
    return result;
}

/// Splits the axis into blocks and the places within one, so that each block's parameters broadcast.
Tensor in_blocks(const Tensor& x, const Quantization& parameters, int64_t axis, int64_t block,
                 const Conversion& convert) {
    const Index& length = x.extent(axis);
    const Ranges& ranges = x.builder().ranges();
    block = std::min(block, std::max<int64_t>(ranges.upper_bound(length).value(), 1));
    const Index count = ranges.simplify(ceil_div(length, block));
    const auto spread = [&](const Tensor& parameter) {
        if (parameter.rank() == 0) return parameter;
        if (parameter.rank() != x.rank()) fail("in blocks, its parameters need the rank of its input, {}", x.rank());
        x.builder().require_equal(parameter.extent(axis), count, "the number of its parameters and of its blocks");
        return unsqueeze(parameter, {axis + 1});
    };
    Shape after(x.rank(), 0), shape = x.shape();
    after[axis] = ranges.simplify(count * block - length);
    const Tensor padded = pad(x, Shape(x.rank(), 0), after);
    shape[axis] = block;
    shape.insert(shape.begin() + axis, count);
    const Tensor result = convert(reshape(padded, shape), {spread(parameters.scale), spread(parameters.zero_point)});
    return slice(reshape(result, padded.shape()), axis, 0, length);
}

/// Per tensor, per axis or per block, as the attributes and the shapes of the parameters say.
Tensor at_granularity(const Call& call, const Tensor& x, const Quantization& parameters, const Conversion& convert) {
    const int64_t axis = call.int_attribute("axis", 1), block = call.int_attribute("block_size", 0);
    if (block < 0) fail("its block_size is negative");
    if (block > 0 && parameters.scale.size() != 1) return in_blocks(x, parameters, x.axis(axis), block, convert);
    // A vector, such as a bias, has only one axis to mean.
    return convert(x, parameters.along(x.rank() == 1 ? 0 : axis, x.rank()));
}

DType dtype_attribute(const Call& call, const std::string& name, DType otherwise) {
    const int64_t code = call.int_attribute(name, 0);
    return code == 0 ? otherwise : dtype_of(code);
}

Outputs quantize_linear(const Call& call) {
    call.ignore({"saturate"});  // It concerns only 8-bit floats.
    Quantization parameters = quantization_at(call, 1, dtype_attribute(call, "output_dtype", DType::UInt8));
    const DType codes = parameters.zero_point.dtype(), scale = parameters.scale.dtype();
    if (dtype_attribute(call, "output_dtype", codes) != codes)
        fail("its output_dtype is not {}, the type of its zero point", name_of(codes));
    // The precision of the division was open until opset 23.
    const DType precision =
        dtype_attribute(call, "precision", is_float(scale) && call.opset() >= 23 ? scale : DType::Float32);
    parameters.scale = cast(parameters.scale, precision);
    const Conversion after_rounded_division = [](const Tensor& x, const Quantization& each) {
        return quantize(x / each.scale, {number_like(x, 1), each.zero_point});
    };
    return at_granularity(call, cast(call.input(0), precision), parameters,
                          bits_of(precision) < 32 ? after_rounded_division : quantize);
}

Outputs dequantize_linear(const Call& call) {
    const Tensor codes = call.input(0);
    Quantization parameters = quantization_at(call, 1, codes.dtype());
    parameters.scale = cast(parameters.scale, dtype_attribute(call, "output_dtype", parameters.scale.dtype()));
    // Floats of 8 and 4 bits come as f32, which holds them exactly.
    const Conversion of_floats = [](const Tensor& x, const Quantization& each) {
        const Tensor centred = x - each.zero_point;
        return cast(centred * widened(each.scale), each.scale.dtype());
    };
    return at_granularity(call, codes, parameters, is_float(codes.dtype()) ? of_floats : dequantize);
}

Outputs dynamic_quantize_linear(const Call& call) {
    const Quantization parameters = dynamic_quantization(call.input(0));
    return {quantize(call.input(0), parameters), parameters.scale, parameters.zero_point};
}

Quantization per_tensor(const Call& call, size_t position, DType codes) {
    const auto [scale, zero_point] = quantization_at(call, position, codes);
    if (scale.size() != 1 || zero_point.size() != 1) fail("its scales and zero points must be single numbers");
    return {reshape(scale, {}), reshape(zero_point, {})};
}

}  // namespace

Quantization Quantization::along(int64_t axis, int64_t rank) const {
    const auto aligned = [&](const Tensor& parameter) {
        if (parameter.size() == 1) return reshape(parameter, {});
        return parameter.rank() == 1 ? along_axis(parameter, axis, rank) : parameter;
    };
    return {aligned(scale), aligned(zero_point)};
}

Quantization quantization_at(const Call& call, size_t position, DType codes) {
    const std::optional<Tensor> zero_point = call.optional(position + 1);
    return {call.input(position), zero_point ? *zero_point : call.builder().literal(codes, {}, {0.0})};
}

// The range always holds 0. If it holds nothing else, the scale is 1, as in ONNX Runtime.
Quantization dynamic_quantization(const Tensor& x) {
    const Tensor least = minimum(reduce(Opcode::ReduceMin, x, axes_from(x), false), 0.0);
    const Tensor width = maximum(reduce(Opcode::ReduceMax, x, axes_from(x), false), 0.0) - least, step = width / 255.0;
    const Tensor scale = select(equal(width, 0.0), 1.0, step), depth = -least;
    const Tensor zero_point = quantize(depth, {scale, x.builder().literal(DType::UInt8, {}, {0.0})});
    return {scale, zero_point};
}

Tensor dequantize(const Tensor& codes, const Quantization& parameters) {
    return converted(Opcode::Dequantize, codes, parameters);
}

Tensor quantize(const Tensor& x, const Quantization& parameters) {
    return converted(Opcode::Quantize, x, parameters);
}

Tensor requantized(const Tensor& sums, const Tensor& multiplier, const Tensor& zero_point) {
    const Tensor steps = cast(sums, DType::Float32) * multiplier;
    return quantize(steps, {number_like(steps, 1), zero_point});
}

Tensor codes_in(const Tensor& bytes, int64_t bits) {
    if (bytes.dtype() != DType::UInt8) fail("its packed codes are {}, not u8", name_of(bytes.dtype()));
    if (bits == 8) return bytes;
    Elements shifts;
    for (int64_t shift = 0; shift < 8; shift += bits) shifts.emplace_back(shift);
    const Tensor places = bytes.builder().literal(DType::UInt8, {std::ssize(shifts)}, shifts);
    const Tensor shifted = emit(Opcode::RightShift, {unsqueeze(bytes, {-1}), places});
    Shape shape = bytes.shape();
    shape[bytes.axis(-1)] = bytes.extent(-1) * std::ssize(shifts);
    return reshape(emit(Opcode::BitwiseAnd, {shifted, (1 << bits) - 1.0}), shape);
}

Tensor dequantized_input(const Call& call, size_t position) {
    const Tensor codes = call.input(position);
    return dequantize(codes, per_tensor(call, position + 1, codes.dtype()));
}

Tensor quantized_output(const Call& call, const Tensor& x, size_t position, DType codes) {
    return quantize(x, per_tensor(call, position, codes));
}

Rules quantization_rules() {
    const std::string narrow_results =
                          "No 8-bit floats. Codes of fewer than 8 bits need a constant zero point, and cannot be an "
                          "output of the model.",
                      narrow_codes = "Codes that are 8-bit floats or have fewer bits cannot be an input of the model.";
    return {
        {"QuantizeLinear", 10, quantize_linear, narrow_results},
        {"DequantizeLinear", 10, dequantize_linear, narrow_codes},
        {"DynamicQuantizeLinear", 11, dynamic_quantize_linear},
        {"com.microsoft.QuantizeLinear", 1, quantize_linear, narrow_results},
        {"com.microsoft.DequantizeLinear", 1, dequantize_linear, narrow_codes},
    };
}

}  // namespace Mln::Onnx
