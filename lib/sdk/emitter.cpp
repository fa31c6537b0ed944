#include "sdk/emitter.hpp"

#include <cctype>
#include <cmath>

namespace Mln::Sdk {

Emitter::Emitter(const Module& module, std::string_view kind)
    : tracer_(Tracer::of(module)), path_(module.path()), origin_(tracer_.name_operation(module, kind)) {}

void Emitter::blame(const Error& error, std::string_view kind, const Tensors& operands) const {
    Diagnostic cause = error.diagnostics().front();
    // One that has a line comes from an operation within this one, and names that.
    if (cause.location) throw error;
    const std::string types = join_as(operands, [](const Tensor& each) { return text_of(each); });
    cause.message = fmt::format("{}: {}({}): {}", path_, kind, types, cause.message);
    throw Error(std::move(cause));
}

Tensor Emitter::run(Operations& operations, std::string_view kind, const Tensors& operands, Opcode opcode,
                    const Attributes& attributes) {
    return run(operations, kind, operands, [&](Emitter& emit) { return emit.main(opcode, operands, attributes); });
}

Tensor Emitter::main(Opcode opcode, const Tensors& operands, const Attributes& attributes) {
    return emit(origin_, opcode, operands, attributes);
}

Tensor Emitter::helper(Opcode opcode, const Tensors& operands, const Attributes& attributes) {
    std::string role(opcode == Opcode::Const ? "constant" : name_of(opcode));
    for (char& letter : role) letter = static_cast<char>(std::tolower(letter));
    return emit(tracer_.unique_name(origin_ + "/" + role), opcode, operands, attributes);
}

Tensor Emitter::scalar(double value, DType dtype) {
    Attributes attributes{{"dtype", dtype_name(dtype)}, {"shape", Mln::Shape{}}};
    if (is_float(dtype)) {
        attributes["reals"] = std::vector{value};
    } else {
        if (value != std::trunc(value) || std::abs(value) > 0x1p53)
            fail("{} is not a value of {}; cast the tensor first", value, name_of(dtype));
        attributes["integers"] = Mln::Shape{static_cast<int64_t>(value)};
    }
    return helper(Opcode::Const, {}, attributes);
}

Tensor Emitter::tensor(const Operand& operand, DType dtype) {
    return operand.tensor ? *operand.tensor : scalar(operand.number, dtype);
}

Tensor Emitter::value_of(const Extent& extent) {
    const Mln::Shape values = indices({extent});
    if (values[0].constant())
        return helper(Opcode::Const, {}, {{"dtype", "i64"}, {"shape", Mln::Shape{}}, {"integers", values}});
    return reshape(helper(Opcode::Extents, {}, {{"values", values}}), {});
}

Tensor Emitter::reshape(const Tensor& tensor, const Shape& shape) {
    return helper(Opcode::Reshape, {tensor}, {{"shape", indices(shape)}});
}

Tensor Emitter::permute(const Tensor& tensor, const Mln::Shape& order) {
    return helper(Opcode::Transpose, {tensor}, {{"permutation", order}});
}

Tensor Emitter::cast(const Tensor& tensor, DType dtype) {
    return tensor.dtype() == dtype ? tensor : helper(Opcode::Cast, {tensor}, {{"dtype", dtype_name(dtype)}});
}

Tensor Emitter::emit(const std::string& name, Opcode opcode, const Tensors& operands, const Attributes& attributes) {
    try {
        return tracer_.append({opcode, {}, attributes, name, path_, {origin_}}, operands);
    } catch (const Error& error) {
        // The package's author wrote an operation, and knows neither this opcode nor this node.
        Diagnostic cause = error.diagnostics().front();
        const std::string prefix = fmt::format("{} {}: ", name_of(opcode), quote(name));
        if (cause.message.starts_with(prefix)) cause.message.erase(0, prefix.size());
        throw Error(std::move(cause));
    }
}

Tensors with_optional(Tensors operands, const std::optional<Tensor>& last) {
    if (last) operands.push_back(*last);
    return operands;
}

std::string dtype_name(DType dtype) {
    return std::string(name_of(dtype));
}

Tensor binary(Operations& operations, std::string_view kind, Opcode opcode, const Operand& left, const Operand& right) {
    const Tensors tensors = with_optional(with_optional({}, left.tensor), right.tensor);
    const DType dtype = tensors.empty() ? DType::Float32 : tensors.front().dtype();
    return Emitter::run(operations, kind, tensors, [&](Emitter& emit) {
        return emit.main(opcode, {emit.tensor(left, dtype), emit.tensor(right, dtype)});
    });
}

}  // namespace Mln::Sdk
