// Comparisons, operations on bools, and choices.
#include <algorithm>
#include "frontend/circle/rule.hpp"

namespace Mln::Circle {
namespace {

Importer comparison(Opcode opcode) {
    return [=](const Call& call) -> Outputs {
        if (!call.is_quantized(0) || !call.is_quantized(1)) return emit(opcode, {call.input(0), call.input(1)});
        const Quantized a = call.quantized(0), b = call.quantized(1);
        // TFLite compares codes of 8 bits as real numbers with 8 bits after the point.
        const double unit = bits_of(a.coding.dtype) == 8 ? 1 : std::max(a.coding.scale, b.coding.scale);
        const auto in_units = [&](const Quantized& x) { return rescale(x.steps() * 256.0, x.coding.scale / unit); };
        return emit(opcode, {in_units(a), in_units(b)});
    };
}

Importer choice(Opcode opcode) {
    return [=](const Call& call) { return emit(opcode, {call.input(0), call.moved(1), call.moved(2)}); };
}

Outputs bucketize(const Call& call) {
    const std::vector<double> bounds = call.table.numbers<float, double>(0);
    const Tensor x = cast(call.input(0), call.input(0).dtype() == DType::Float64 ? DType::Float64 : DType::Float32);
    const Tensor table =
        call.builder.table(call.key("boundaries"), x.dtype(), {std::ssize(bounds)}, {bounds.begin(), bounds.end()});
    const Tensor passed = emit(Opcode::LogicalNot, {less(unsqueeze(x, {-1}), table)});
    return reduce(Opcode::Sum, cast(passed, DType::Int32), {-1}, false);
}

}  // namespace

Rules logic_rules() {
    return {
        {"EQUAL", comparison(Opcode::Equal)},
        {"NOT_EQUAL", comparison(Opcode::NotEqual)},
        {"LESS", comparison(Opcode::Less)},
        {"LESS_EQUAL", comparison(Opcode::LessEqual)},
        {"GREATER", comparison(Opcode::Greater)},
        {"GREATER_EQUAL", comparison(Opcode::GreaterEqual)},
        {"LOGICAL_AND", directly(Opcode::LogicalAnd)},
        {"LOGICAL_OR", directly(Opcode::LogicalOr)},
        {"LOGICAL_NOT", directly(Opcode::LogicalNot)},
        {"SELECT", choice(Opcode::Select)},
        {"SELECT_V2", choice(Opcode::SelectV2)},
        {"BUCKETIZE", bucketize, 115},
    };
}

}  // namespace Mln::Circle
