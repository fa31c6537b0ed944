// Takes the division out of a QUANTIZE. The scale's reciprocal multiplies its input, or joins the constants of the sums
// that this comes from. A float that is within its last bits of a tie may then get the other code.
//
//   QUANTIZE(x, s, z)                                    =>   QUANTIZE(MUL(x, 1 / s), 1, z)
//   QUANTIZE(RELU(ADD(DEQUANTIZE(x, a, 0), b)), s, z)    =>   QUANTIZE(RELU(ADD(DEQUANTIZE(x, a / s, 0), b / s)), 1, z)
//
// The RELU goes too if z is the least code. The QUANTIZE keeps its id, by which `verify` finds its codes.
#include <algorithm>

#include "graph/lower.hpp"
#include "passes/integer_arithmetic.hpp"
#include "passes/integer_values.hpp"
#include "passes/weight_codes.hpp"

namespace Mln {
namespace {

/// A reciprocal beyond this could make an ordinary constant overflow or vanish.
constexpr double widest_scale = 0x1p40;

class Folding {
public:
    Folding(Graph& graph, NodeId quantize) : graph_(graph), node_(graph.node(quantize)), rewrite_(graph, quantize) {}

    void run() {
        const Node& scales = graph_.producer(node_.operands[1]);
        std::vector<Scalar> reciprocals = elements_of(scales);
        for (Scalar& each : reciprocals) each = 1 / std::get<double>(each);
        factor_ = rewrite_.add(Opcode::Const, {}, literal_attributes(scales.results[0], reciprocals));

        const Value input = node_.operands[0];
        Value steps;
        if (const Node* relu = absorbed(input, Opcode::Relu)) {
            steps = scaled(relu->operands[0]);
            if (!clamps_at_zero()) steps = rewrite_.add_like(*relu, {steps});
        } else {
            steps = scaled(input);
        }
        const Value one = rewrite_.add(Opcode::Const, {}, literal_attributes({DType::Float32}, {1.0}));
        graph_.set_operand(node_.id, 0, steps);
        graph_.set_operand(node_.id, 1, one);
    }

private:
    bool clamps_at_zero() const {
        return scalar_of(graph_, node_.operands[2]) == range_of(variable(node_.results[0].dtype, "")).least;
    }

    /// The value's producer, if it is of that kind and nothing else needs it.
    const Node* absorbed(Value value, Opcode opcode) const {
        const Node& node = graph_.producer(value);
        const bool fits = node.opcode == opcode && !node.is_constant() && graph_.readers(node.id).size() == 1 &&
                          !check_mergeable(graph_, node, node_);
        return fits ? &node : nullptr;
    }

    /// Whether the product of this and the factor is a constant that is no larger than a row of the result.
    bool is_row(Value value) const {
        const auto is_flat = [&](Value each) {
            const Shape& shape = graph_.type(each).shape;
            return shape.empty() || product(shape) == shape.back();
        };
        return graph_.producer(value).is_constant() && is_flat(value) && is_flat(factor_);
    }

    const Node* scaled_sums(Value value) const {
        const Node* decode = absorbed(value, Opcode::Dequantize);
        return decode && is_row(decode->operands[1]) ? decode : nullptr;
    }

    Value times_factor(Value value) { return rewrite_.add(Opcode::Mul, {value, factor_}); }

    Value scaled(Value value) {
        if (const Node* decode = scaled_sums(value))
            return rewrite_.add_like(*decode,
                                     {decode->operands[0], times_factor(decode->operands[1]), decode->operands[2]});
        const Node* sum = absorbed(value, Opcode::Add);
        if (!sum || !scaled_sums(sum->operands[0]) || !is_row(sum->operands[1])) return times_factor(value);
        const Value sums = scaled(sum->operands[0]);
        return rewrite_.add_like(*sum, {sums, times_factor(sum->operands[1])});
    }

    Graph& graph_;
    const Node& node_;
    Rewrite rewrite_;
    Value factor_;
};

}  // namespace

Refusal FoldCodeScale::check(const Graph& graph) const {
    const Node& node = graph.node(quantize);
    if (Refusal refusal = check_opcode(node, {Opcode::Quantize})) return refusal;
    if (Refusal refusal = check_rewritable(graph, node)) return refusal;
    if (node.annotations.policy.exact || node.is_constant()) return refuse("{} is exact or constant", label(node));
    const Node& scales = graph.producer(node.operands[1]);
    if (scales.opcode != Opcode::Const || scales.results[0].dtype != DType::Float32 ||
        graph.type(node.operands[0]).shape != shape_of(node) || shape_of(scales).size() > shape_of(node).size())
        return refuse("the scales of {} are no literal of f32 that fits its input", label(node));
    const auto is_ordinary = [](const Scalar& scale) {
        return std::get<double>(scale) >= 1 / widest_scale && std::get<double>(scale) <= widest_scale;
    };
    const std::vector<Scalar> elements = elements_of(scales);
    if (!std::ranges::all_of(elements, is_ordinary) || elements == std::vector<Scalar>{1.0})
        return refuse("the scale of {} is 1, or is not from 2^-40 to 2^40", label(node));
    return accepted;
}

void FoldCodeScale::apply(Graph& graph) const {
    Folding(graph, quantize).run();
}

}  // namespace Mln
