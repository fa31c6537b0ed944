// Where values enter and leave a region: inputs, outputs, literals and weights.
#include "ops/families.hpp"

namespace Mln {
namespace {

Types declared_type(Inference& inference) {
    return {{dtype_attribute(inference.node), shape_attribute(inference)}};
}

Types fixed_type(Inference& inference) {
    inference.node.integers("shape");
    return declared_type(inference);
}

Types literal_type(Inference& inference) {
    const Node& node = inference.node;
    Types types = fixed_type(inference);
    const auto reals = std::ssize(std::get<std::vector<double>>(node.attributes.at("reals")));
    const auto integers = std::ssize(node.integers("integers"));
    const Index count = product(types[0].shape);
    const bool floats = is_float(types[0].dtype);
    if (count != (floats ? reals : integers) || count != reals + integers)
        fail("it needs {} {} and nothing else", count, floats ? "reals" : "integers");
    return types;
}

}  // namespace

Family boundary_operators() {
    const AttributeSpec dtype{"dtype", "f32"}, shape{"shape", Shape{}, required};
    // An output that is state becomes the next call's value of the input of the same name.
    const AttributeSpec state{"state", int64_t{0}};
    // The codec whose component a port is, if a scheme gave it one.
    const AttributeSpec format{"format", ""};
    return {
        {Opcode::Input, Category::Boundary, {}, {dtype, shape, state, format}, declared_type},
        {Opcode::Output, Category::Boundary, {{"value"}}, {state, format}, [](Inference&) { return Types{}; }},
        {Opcode::Const,
         Category::Source,
         {},
         {dtype, shape, {"integers", Shape{}}, {"reals", std::vector<double>{}}},
         literal_type},
        // An encoded weight is a codec's component. What is computed from it is never stored, but fused into readers.
        {Opcode::Weight,
         Category::Source,
         {},
         {{"key", "", required}, dtype, shape, {"encoded", int64_t{0}}},
         fixed_type},
    };
}

}  // namespace Mln
