// The steps of hybrid and integer LSTMs.
#include <algorithm>
#include <cmath>
#include "frontend/circle/fixed_point.hpp"
#include "frontend/circle/lookup.hpp"
#include "frontend/circle/recurrence.hpp"
#include "frontend/circle/walker.hpp"

namespace Mln::Circle {
namespace {

using enum LstmLayout::Gate;
using Gate = LstmLayout::Gate;

Tensor clipped(const Tensor& x, double bound) {
    return bound > 0 ? clamp(x, -bound, bound) : x;
}

Tensor saturated(const Tensor& x) {
    return clamp(x, -32768.0, 32767.0);
}

/// Gates come to their activations with this many bits before the point, of 15.
constexpr int gate_whole_bits = 3;

/// All values between its nodes are i32.
class IntegerCell {
public:
    explicit IntegerCell(const LstmLayout& layout)
        : layout_(layout),
          call_(layout.call),
          hidden_(Coding::of(call_.declared(layout.hidden_state))),
          cell_(Coding::of(call_.declared(layout.cell_state()))),
          cell_whole_bits_(15 + static_cast<int>(std::lround(std::log2(cell_.scale)))) {
        if (call_.entry.intermediates.size() != 5 || cell_.dtype != DType::Int16)
            unsupported("of the integer forms, only the one with cells of 16 bits and five intermediates is supported");
        if (cell_whole_bits_ < 0 || cell_whole_bits_ > 6) fail("its cells have the scale {}", cell_.scale);
    }

    /// What all the gates get from a vector, through the matrices from that position on.
    Tensor weigh(const Quantized& x, size_t position, bool with_bias) const {
        const std::optional<SymmetricWeights> weights = stack_codes(call_, layout_.each_gate(position));
        if (!weights) fail("its matrices must be INT8 with a zero point of 0");
        Tensors operands{x.narrow_steps(), weights->codes};
        if (with_bias) {
            Tensors biases;
            for (const size_t bias : layout_.each_gate(layout_.bias())) biases.push_back(call_.input(bias));
            operands.push_back(concatenate(biases, 0));
        }
        std::vector<double> factors = weights->scales;
        const size_t gates = layout_.each_gate(0).size();
        for (size_t row = 0; row < factors.size(); ++row) {
            const auto gate = static_cast<Gate>(4 - gates + row * gates / factors.size());
            factors[row] = static_cast<float>(factors[row]) * x.coding.scale / gate_scale(gate);
        }
        return rescale(fully_connected(operands), factors, call_.key("gates"));
    }

    Tensors step(const Tensor& from_input, const Tensors& states) const {
        const Tensor sums =
            saturated(saturated(from_input) + weigh({states[0], hidden_}, layout_.recurrent_weights(), false));
        const Tensor old = cast(states[1], DType::Int32), forget = logistic(gate(sums, Forget, old));
        const Tensor admit = layout_.has_input_gate() ? logistic(gate(sums, Input, old)) : 32767.0 - forget;
        const Tensor candidate = tanh(gate(sums, Cell, old), gate_whole_bits);
        const Tensor sum = rounded_quotient(forget * old, 0x1p15) +
                           rounded_quotient(admit * candidate, std::ldexp(1, 15 + cell_whole_bits_));
        const Tensor cell =
            clipped(saturated(sum), std::min<double>(std::trunc(layout_.cell_clip / cell_.scale), 32767));
        const Tensor emitted = logistic(gate(sums, Output, cell)) * tanh(cell, cell_whole_bits_);
        const Coding narrow = Coding::of(intermediate(4));
        const Tensor codes = to_codes(rescale(emitted, static_cast<float>(0x1p-30 / narrow.scale)), narrow);
        return {call_.has(layout_.projection()) ? project({codes, narrow}) : codes, cast(cell, DType::Int16)};
    }

private:
    const TensorEntry& intermediate(size_t which) const {
        return call_.subgraph.tensors[call_.entry.intermediates[which]];
    }

    float gate_scale(Gate which) const {
        return layout_.has_norms() ? Coding::of(intermediate(which)).scale : std::ldexp(1.0F, gate_whole_bits - 15);
    }

    Tensor gate(const Tensor& sums, Gate which, const Tensor& cell) const {
        Tensor sum = layout_.part(sums, which);
        if (layout_.has_peephole(which)) {
            const Quantized weights = call_.quantized(layout_.peephole(which));
            const double factor = std::ldexp(weights.coding.scale, cell_whole_bits_ - 15) / gate_scale(which);
            sum = saturated(sum + rescale(weights.steps() * cell, factor));
        }
        return layout_.has_norms() ? normalized(sum, which) : sum;
    }

    /// The statistics have ten bits after the point.
    Tensor normalized(const Tensor& x, Gate which) const {
        const Quantized weights = call_.quantized(layout_.norm(which));
        const Tensor wide = cast(x, DType::Int64), count = scalar_of(call_.builder, layout_.cells());
        const Tensor mean = reduce(Opcode::Sum, wide, {-1}) * 0x1p10 / count;
        const Tensor variance = (reduce(Opcode::Sum, wide * wide, {-1}) * (0x1p20 / count) - mean * mean) / 0x1p20;
        const Tensor usable =
            select(less(variance, 1.0), std::max(1.0, std::trunc(1e4 * weights.coding.scale)), variance);
        const Tensor deviations =
            divide_by_root(cast(wide * 0x1p10 - mean, DType::Int32), usable, 0, call_.key("roots"));
        const Tensor weighed = cast(deviations, DType::Int64) * cast(weights.codes, DType::Int64) +
                               cast(call_.input(layout_.bias(which)), DType::Int64);
        const Tensor whole = cast(rounded_quotient(weighed, 0x1p10), DType::Int32);
        return saturated(rescale(whole, std::ldexp(weights.coding.scale, 15 - gate_whole_bits)));
    }

    /// The function of |x|, from a table that all layers share.
    Tensor of_magnitude(const Tensor& x, const std::string& name, int32_t (*function)(int32_t, int),
                        int whole_bits) const {
        const std::string key = fmt::format("{}_{}", name, whole_bits);
        const Tensor table = call_.walker.shared(key, [&] {
            Elements values;
            for (int32_t magnitude = 0; magnitude <= 32768; ++magnitude)
                values.emplace_back(int64_t{function(magnitude, whole_bits)});
            // The function levels off, and the table may end there.
            while (values.size() > 1 && values.back() == values[values.size() - 2]) values.pop_back();
            return call_.builder.table(key, DType::Int16, {std::ssize(values)}, values);
        });
        const Tensor last = scalar_of(call_.builder, table.size() - 1, DType::Int32);
        return cast(gather(table, minimum(emit(Opcode::Abs, {x}), last)), DType::Int32);
    }

    Tensor logistic(const Tensor& x) const {
        const Tensor above = of_magnitude(x, "logistic", fixed_logistic, gate_whole_bits);
        return select(less(x, 0.0), 32767.0 - above, above);
    }

    Tensor tanh(const Tensor& x, int whole_bits) const {
        const Tensor above = of_magnitude(x, "tanh", fixed_tanh, whole_bits);
        return select(less(x, 0.0), -above, above);
    }

    Tensor project(const Quantized& x) const {
        const Quantized weights = call_.quantized(layout_.projection());
        Tensors operands{x.narrow_steps(), weights.codes};
        if (call_.has(layout_.projection_bias())) operands.push_back(call_.input(layout_.projection_bias()));
        const Tensor steps = rescale(fully_connected(operands), weights.coding.scale * x.coding.scale / hidden_.scale);
        // TFLite clips the codes, not the numbers that they stand for.
        return clipped(to_codes(steps, hidden_),
                       std::min<double>(std::trunc(layout_.projection_clip / hidden_.scale), 127));
    }

    const LstmLayout& layout_;
    const Call& call_;
    Coding hidden_, cell_;
    int cell_whole_bits_;
};

Tensor hybrid_gate(const LstmLayout& layout, const Tensor& sums, Gate which, const Tensor& cell) {
    const Call& call = layout.call;
    Tensor sum = layout.part(sums, which);
    if (layout.has_peephole(which)) sum = sum + real_weights(call, layout.peephole(which)) * cell;
    const Tensor bias = call.real(layout.bias(which));
    if (!layout.has_norms()) return sum + bias;
    return emit(Opcode::LayerNorm, {sum, call.real(layout.norm(which)), bias}, {{"epsilon", 1e-8}});
}

}  // namespace

std::optional<Tensors> hybrid_lstm(const LstmLayout& layout, const Direction& direction, const Tensors& states) {
    const Call& call = layout.call;
    const auto weights = stack_codes(call, layout.each_gate(layout.weights()));
    const auto recurrent = stack_codes(call, layout.each_gate(layout.recurrent_weights()));
    const auto projection = call.has(layout.projection()) ? stack_codes(call, {layout.projection()}) : std::nullopt;
    if (!weights || !recurrent || (call.has(layout.projection()) && !projection)) return std::nullopt;

    const auto step = [&](const Tensor& from_input, const Tensors& now) -> Tensors {
        const Tensor sums = from_input + hybrid_product(now[0], *recurrent, direction.hybrid);
        const auto opening = [&](Gate which, const Tensor& cell) {
            return emit(Opcode::Logistic, {hybrid_gate(layout, sums, which, cell)});
        };
        const Tensor forget = opening(Forget, now[1]);
        const Tensor admit = layout.has_input_gate() ? opening(Input, now[1]) : 1.0 - forget;
        const Tensor candidate = activate(hybrid_gate(layout, sums, Cell, now[1]), direction.activation);
        const Tensor cell = clipped(forget * now[1] + admit * candidate, layout.cell_clip);
        const Tensor emitted = opening(Output, cell) * activate(cell, direction.activation);
        if (!projection) return {emitted, cell};
        Tensor projected = hybrid_product(emitted, *projection, direction.hybrid);
        if (call.has(layout.projection_bias())) projected = projected + call.real(layout.projection_bias());
        return {clipped(projected, layout.projection_clip), cell};
    };
    return scan(direction, hybrid_product(direction.input, *weights, direction.hybrid), states, step);
}

Tensors integer_lstm(const LstmLayout& layout, const Direction& direction, const Tensors& states) {
    const IntegerCell cell(layout);
    const Quantized input{direction.input, layout.call.quantized(0).coding};
    return scan(direction, cell.weigh(input, layout.weights(), !layout.has_norms()), states,
                [&](const Tensor& from_input, const Tensors& now) { return cell.step(from_input, now); });
}

}  // namespace Mln::Circle
