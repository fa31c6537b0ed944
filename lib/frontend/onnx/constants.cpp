// The operators that only give a value a name.
#include "frontend/onnx/registry.hpp"

namespace Mln::Onnx {
namespace {

template <typename Number>
Tensor listed(Builder& builder, DType dtype, const std::vector<Number>& numbers) {
    return builder.table(builder.source.name, dtype, {std::ssize(numbers)}, {numbers.begin(), numbers.end()});
}

Item constant(const NodeCall& call) {
    Builder& builder = call.builder();
    for (const char* name : {"value", "sparse_value"})
        if (call.has(name)) return call.constant_attribute(name);
    if (call.has("value_int")) return builder.literal(DType::Int64, {}, {call.int_attribute("value_int")});
    if (call.has("value_float")) return builder.literal(DType::Float32, {}, {call.real_attribute("value_float")});
    if (call.has("value_ints")) return listed(builder, DType::Int64, call.ints_attribute("value_ints"));
    if (call.has("value_floats")) return listed(builder, DType::Float32, call.reals_attribute("value_floats"));
    if (call.has("value_string") || call.has("value_strings")) unsupported("mlnc does not have strings");
    fail("it has no value");
}

Items identity(const NodeCall& call) {
    if (call.input_count() != 1) fail("it takes one input, but has {}", call.input_count());
    return call.items();
}

}  // namespace

ItemRules constant_rules() {
    return {
        {"Constant", 1, [](const NodeCall& call) { return Items{constant(call)}; }, "No strings."},
        {"Identity", 1, identity},
    };
}

}  // namespace Mln::Onnx
