#include "frontend/circle/rule.hpp"

#include "frontend/circle/constants.hpp"
#include "frontend/circle/walker.hpp"
#include "support/lexer.hpp"

namespace Mln::Circle {
namespace {

bool holds_codes(const TensorEntry& tensor) {
    return tensor.blocks || (tensor.quantparam && bits_of(*tensor.dtype) <= 16);
}

}  // namespace

const TensorEntry& Call::declared(size_t position) const {
    if (!has(position)) fail("it lacks input {}", position);
    return subgraph.tensors[entry.inputs[position]];
}

const TensorEntry& Call::declared_output(size_t position) const {
    if (position >= entry.outputs.size()) fail("it lacks output {}", position);
    return subgraph.tensors[entry.outputs[position]];
}

DType Call::output_dtype(size_t position) const {
    const TensorEntry& output = declared_output(position);
    if (!output.dtype) unsupported("its output {} is of type {}", quote(output.name), output.type);
    return *output.dtype;
}

Tensor Call::input(size_t position) const {
    const TensorEntry& tensor = declared(position);
    return operands[position] ? *operands[position] : state(position, as_shape(tensor.shape));
}

std::optional<Tensor> Call::optional(size_t position) const {
    return has(position) ? std::optional(input(position)) : std::nullopt;
}

Tensors Call::inputs() const {
    Tensors all;
    all.reserve(operands.size());
    for (size_t position = 0; position < operands.size(); ++position) all.push_back(input(position));
    return all;
}

Shape Call::extents(size_t position) const {
    const Tensor tensor = input(position);
    if (is_float(tensor.dtype())) fail("its input {} must hold integers", quote(declared(position).name));
    if (const std::optional<Shape> known = builder.known_integers(tensor)) return *known;
    throw DependsOnData({fmt::format("its input {} decides a shape, but is known only when the model runs",
                                     quote(declared(position).name)),
                         {},
                         {"if it follows from an input of the model, fix that with --value"}});
}

Index Call::extent(size_t position) const {
    const Shape all = extents(position);
    if (all.size() != 1) fail("its input {} must be one number, not {}", quote(declared(position).name), all.size());
    return all[0];
}

Integers Call::integers(size_t position) const {
    return as_integers(extents(position), "its input " + quote(declared(position).name));
}

int64_t Call::integer(size_t position) const {
    return as_integers({extent(position)}, "its input " + quote(declared(position).name))[0];
}

Tensor Call::state(size_t position, const Shape& shape) const {
    const TensorEntry& tensor = declared(position);
    return operands[position] ? reshape(*operands[position], shape) : walker.variables().read(tensor, shape);
}

void Call::keep(size_t position, const Tensor& value) const {
    if (!operands[position]) walker.variables().assign(walker.variables().name_of(declared(position)), value);
}

bool Call::is_quantized(size_t position) const {
    return holds_codes(declared(position));
}

Tensor Call::real(size_t position) const {
    const TensorEntry& tensor = declared(position);
    if (tensor.blocks) return dequantize_blocks(*this, input(position), *tensor.blocks);
    return tensor.quantparam ? dequantize(input(position), *tensor.quantparam, tensor.name) : input(position);
}

Tensor Call::as_output(const Tensor& real) const {
    const TensorEntry& output = declared_output();
    if (!output.quantparam || !is_float(real.dtype())) return real;
    return quantize(real, *output.quantparam, output_dtype(), output.name);
}

Tensor Call::like_output(size_t position) const {
    if (!is_quantized(position) || !holds_codes(declared_output()) ||
        declared(position).quantparam == declared_output().quantparam)
        return input(position);
    return requantize(quantized(position), output_coding());
}

bool Call::is_circle() const {
    return walker.file().is_circle;
}

Tensor Call::output_zero() const {
    return builder.literal(output_dtype(), {}, {holds_codes(declared_output()) ? output_coding().zero_point : 0});
}

Importer directly(Opcode opcode) {
    return [opcode](const Call& call) -> Outputs { return call.builder.add(opcode, call.inputs()); };
}

}  // namespace Mln::Circle
