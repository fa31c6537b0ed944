#include "sdk/emitter.hpp"

#include <cctype>
#include <cmath>

namespace Mln::Sdk {

Emitter::Emitter(const Module& module, std::string_view kind)
    : tracer_(Tracer::of(module)), path_(module.path()), origin_(tracer_.name_operation(module, kind)) {}

Tensor Emitter::run(Operations& operations, std::string_view kind, const Tensors& operands,
                    const std::function<Tensor(Emitter&)>& body) {
    Emitter emitter(Access::owner_of(operations), kind);
    try {
        return body(emitter);
    } catch (const Error& error) {
        Diagnostic cause = error.diagnostics().front();
        const std::string types = join_as(operands, [](const Tensor& each) { return text_of(each); });
        cause.message = fmt::format("{}: {}({}): {}", emitter.path_, kind, types, cause.message);
        throw Error(std::move(cause));
    }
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
    Attributes attributes{{"dtype", std::string(name_of(dtype))}, {"shape", Mln::Shape{}}};
    if (is_float(dtype)) {
        attributes["reals"] = std::vector{value};
    } else {
        if (value != std::trunc(value) || std::abs(value) > 0x1p53)
            fail("{} is not a value of {}; cast the tensor first", value, name_of(dtype));
        attributes["integers"] = Mln::Shape{static_cast<int64_t>(value)};
    }
    return helper(Opcode::Const, {}, attributes);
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

}  // namespace Mln::Sdk
