// Operators that run nested regions or a provider's code. The host program carries them out, and passes leave them be.
#include "graph/custom.hpp"
#include "ops/families.hpp"

namespace Mln {
namespace {

void require_same(Inference& inference, std::span<const TensorType> a, std::span<const TensorType> b,
                  std::string_view what) {
    if (a.size() != b.size()) fail("the counts of {} differ: {} and {}", what, a.size(), b.size());
    for (size_t i = 0; i < a.size(); ++i) {
        if (a[i].dtype != b[i].dtype || a[i].shape.size() != b[i].shape.size())
            fail("the types of {} differ at position {}", what, i);
        for (size_t axis = 0; axis < a[i].shape.size(); ++axis)
            inference.require_equal(a[i].shape[axis], b[i].shape[axis], fmt::format("the extents of {}", what));
    }
}

void require_condition(std::span<const TensorType> types) {
    if (types.size() != 1 || types[0].dtype != DType::Bool || product(types[0].shape) != 1)
        fail("its condition must be one bool");
}

/// What one of the node's two regions gives for these arguments.
Types call(Inference& inference, size_t position, std::span<const TensorType> arguments) {
    const Graph& graph = inference.graph;
    if (inference.node.regions.size() != 2) fail("it needs two regions");
    const RegionId region = inference.node.regions[position];
    Types inputs, outputs;
    for (const NodeId id : graph.nodes(region, Opcode::Input)) inputs.push_back(graph.type({id}));
    for (const NodeId id : graph.nodes(region, Opcode::Output))
        outputs.push_back(graph.type(graph.node(id).operands[0]));
    require_same(inference, arguments, inputs, "its values and a region's inputs");
    return outputs;
}

Types infer_if(Inference& inference) {
    const std::span<const TensorType> operands = inference.operands;
    require_condition(operands.first(1));
    Types results = call(inference, 0, operands.subspan(1));
    require_same(inference, results, call(inference, 1, operands.subspan(1)), "its two arms' outputs");
    return results;
}

Types infer_while(Inference& inference) {
    require_condition(call(inference, 0, inference.operands));
    require_same(inference, inference.operands, call(inference, 1, inference.operands),
                 "its values and its body's outputs");
    return inference.operands;
}

Types infer_custom(Inference& inference) {
    const Node& node = inference.node;
    if (!node.regions.empty()) fail("it takes no regions");
    Types results = custom_results(node);
    if (results.empty()) fail("no provider supplies the custom operator {}", node.text("code"));
    CustomInputs takes = custom_inputs(node), given;
    std::erase(takes, std::nullopt);
    for (const TensorType& operand : inference.operands) given.emplace_back(operand.dtype);
    if (takes != given) fail("its operands are not those that it takes: {}", node.text("takes"));
    shape_attribute(inference, "extents");
    return results;
}

}  // namespace

Family control_operators() {
    const OperandSpec values{"values", OperandSpec::Count::Any};
    const std::vector<AttributeSpec> custom{{"code", "", required}, {"options", ""},    {"takes", ""},
                                            {"gives", ""},          {"ranks", Shape{}}, {"extents", Shape{}}};
    return {
        {Opcode::If, Category::Control, {{"condition"}, values}, {}, infer_if},
        {Opcode::Custom, Category::Control, {values}, custom, infer_custom},
        {Opcode::While, Category::Control, {values}, {}, infer_while},
    };
}

}  // namespace Mln
