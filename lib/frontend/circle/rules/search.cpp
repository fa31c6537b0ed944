// Operators that look for elements.
#include "frontend/circle/rule.hpp"

namespace Mln::Circle {
namespace {

Attribute type_of_output(const Call& call, size_t position) {
    return std::string(name_of(call.output_dtype(position)));
}

Importer extreme_position(Opcode opcode) {
    return [=](const Call& call) {
        return emit(opcode, {call.input(0)}, {{"axis", call.integer(1)}, {"dtype", type_of_output(call, 0)}});
    };
}

Outputs top_k(const Call& call) {
    const Tensor x = call.input(0), k = reshape(call.input(1), {});
    // Where the data decides how many are wanted, all are put in order.
    const Shape room = call.builder.known_integers(k).value_or(Shape{x.extent(-1)});
    const Tensors top = call.builder.add(Opcode::TopKV2, {x}, {{"k", room}, {"dtype", type_of_output(call, 1)}});
    const Tensor values = call.builder.trim(top[0], -1, k);
    return {values, slice(top[1], -1, 0, values.extent(-1))};
}

Outputs unique(const Call& call) {
    const Tensors found = call.builder.add(Opcode::Unique, {call.input(0)}, {{"dtype", type_of_output(call, 1)}});
    return {call.builder.trim(found[0], 0, found[2]), found[1]};
}

Outputs where(const Call& call) {
    const Tensors found = call.builder.add(Opcode::Where, {call.input(0)});
    return call.builder.trim(found[0], 0, found[1]);
}

/// TFLite pads the results to the greatest count itself.
Importer suppression(Opcode opcode) {
    return [=](const Call& call) {
        const Attributes attributes{{"max_output_size", Shape{call.extent(2)}}};
        Tensors operands = call.inputs();
        operands.erase(operands.begin() + 2);
        return call.builder.add(opcode, operands, attributes);
    };
}

}  // namespace

Rules search_rules() {
    const std::string fixed_count = "max_output_size must not depend on data";
    return {
        {"ARG_MAX", extreme_position(Opcode::ArgMax)},
        {"ARG_MIN", extreme_position(Opcode::ArgMin)},
        {"TOPK_V2", top_k},
        {"UNIQUE", unique},
        {"WHERE", where},
        {"NON_MAX_SUPPRESSION_V4", suppression(Opcode::NonMaxSuppressionV4), 0, fixed_count},
        {"NON_MAX_SUPPRESSION_V5", suppression(Opcode::NonMaxSuppressionV5), 0, fixed_count},
    };
}

}  // namespace Mln::Circle
