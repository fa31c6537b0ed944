#include "frontend/circle/custom.hpp"

#include "frontend/custom/supplied.hpp"
#include "support/lexer.hpp"

namespace Mln::Circle {
namespace {

/// The operator gets codes, so it must be told what they stand for.
void add_coding(CustomAttributes& options, const std::string& operand, const TensorEntry& tensor) {
    if (tensor.blocks) unsupported("its tensor {} is quantised in blocks", quote(tensor.name));
    if (!tensor.quantparam) return;
    options[operand + ".scale"] = tensor.quantparam->scales;
    options[operand + ".zero_point"] = tensor.quantparam->zero_points;
    if (tensor.quantparam->scales.size() > 1) options[operand + ".axis"] = Integers{tensor.quantparam->axis};
}

CustomAttributes options_of(const Call& call) {
    CustomAttributes options{{"custom_options", std::string(call.entry.custom_options)}};
    for (size_t i = 0; i < call.entry.inputs.size(); ++i) {
        if (!call.has(i)) continue;
        const TensorEntry& input = call.declared(i);
        if (input.is_variable) unsupported("a provider's operator cannot change the variable {}", quote(input.name));
        add_coding(options, fmt::format("input{}", i), input);
    }
    for (size_t i = 0; i < call.entry.outputs.size(); ++i)
        add_coding(options, fmt::format("output{}", i), call.declared_output(i));
    return options;
}

}  // namespace

Rule custom_rule(const OperatorEntry& entry, const SuppliedOperators& supplied) {
    if (!supplied.contains(entry.custom_name))
        throw Unsupported(Diagnostic{"it is a custom operator, which needs code that the model does not hold",
                                     {},
                                     {how_to_supply(entry.custom_name)}});
    return {entry.name, [&supplied](const Call& call) -> Outputs {
                return add_custom(call.builder, supplied, call.entry.custom_name, options_of(call), call.operands,
                                  call.entry.outputs.size());
            }};
}

}  // namespace Mln::Circle
