// Long short-term memory.
#include "frontend/circle/recurrence.hpp"

namespace Mln::Circle {
namespace {

using enum LstmLayout::Gate;

/// One direction, and where its weights for an auxiliary input start, if it has them.
struct Lstm {
    LstmLayout layout;
    Direction direction;
    std::optional<size_t> auxiliary_weights;

    Tensors states() const {
        return {layout.call.state(layout.hidden_state, {direction.batch(), layout.size()}),
                layout.call.state(layout.cell_state(), {direction.batch(), layout.cells()})};
    }

    void keep(const Tensor& hidden, const Tensor& cell) const {
        layout.call.keep(layout.hidden_state, hidden);
        layout.call.keep(layout.cell_state(), cell);
    }

    Attributes attributes() const {
        Attributes attributes = direction.attributes("sigmoid", 2);
        attributes.insert({{"derived_gate", layout.has_input_gate() ? "none" : "input"},
                           {"peepholes", int64_t{layout.has_peephole(Output)}},
                           {"projection", int64_t{layout.call.has(layout.projection())}},
                           {"layer_norm", int64_t{layout.has_norms()}},
                           {"cell_clip", layout.cell_clip},
                           {"projection_clip", layout.projection_clip}});
        return attributes;
    }

    /// The real values of that operand for each gate, one after another.
    Tensor stacked(size_t position) const {
        Tensors parts;
        for (const size_t each : layout.each_gate(position)) {
            const Tensor part = real_weights(layout.call, each);
            const bool is_diagonal = position == layout.recurrent_weights() && part.rank() == 1;
            parts.push_back(is_diagonal ? emit(Opcode::MatrixDiag, {part}) : part);
        }
        return concatenate(parts, 0);
    }

    /// Adds what the opcodes take for each direction.
    void add_operands(Tensors& operands) const {
        const Call& call = layout.call;
        Tensor weights = stacked(layout.weights());
        if (auxiliary_weights) weights = concatenate({weights, stacked(*auxiliary_weights)}, 1);
        const Tensors first = states();
        operands.insert(operands.end(),
                        {weights, stacked(layout.recurrent_weights()), stacked(layout.bias()), first[0], first[1]});
        if (layout.has_peephole(Output)) {
            Tensors peepholes{real_weights(call, layout.peephole(Forget)), real_weights(call, layout.peephole(Output))};
            if (layout.has_input_gate())
                peepholes.insert(peepholes.begin(), real_weights(call, layout.peephole(Input)));
            operands.push_back(concatenate(peepholes, 0));
        }
        if (call.has(layout.projection())) {
            operands.push_back(real_weights(call, layout.projection()));
            operands.push_back(call.has(layout.projection_bias()) ? call.real(layout.projection_bias())
                                                                  : filled(number_like(weights, 0), {layout.size()}));
        }
        if (layout.has_norms()) operands.push_back(stacked(layout.norm()));
    }

    Tensors results() const {
        if (direction.input.rank() != 3) fail("its input has the shape {}", text_of(layout.call.input(0).shape()));
        if (layout.call.is_quantized()) return integer_lstm(layout, direction, states());
        if (!auxiliary_weights)
            if (const std::optional<Tensors> hybrid = hybrid_lstm(layout, direction, states())) return *hybrid;
        Tensors operands{direction.input};
        add_operands(operands);
        return layout.call.builder.add(Opcode::UnidirectionalSequenceLstm, operands, attributes());
    }

    Tensor run() const {
        const Tensors all = results();
        keep(all[1], all[2]);
        return all[0];
    }
};

Outputs sequence_lstm(const Call& call) {
    const auto [activation, cell_clip, projection_clip, time_major, asymmetric] =
        call.options<Activation, float, float, bool, bool>();
    return Lstm{{.call = call, .cell_clip = cell_clip, .projection_clip = projection_clip},
                {call.input(0), time_major, false, activation, {asymmetric}}}
        .run();
}

/// One matrix weighs the input and the last output together. The third and fourth outputs are scratch space.
Outputs basic_lstm(const Call& call) {
    if (call.is_quantized()) unsupported("its kernel is the basic one, and quantised");
    const Tensor joined = concatenate({call.input(0), call.input(1)}, -1);
    const Tensor sums = fully_connected({joined, call.input(2), call.input(3)});
    const Tensors gates = call.builder.add(Opcode::Split, {sums}, {{"axis", int64_t{-1}}, {"count", int64_t{4}}});
    const auto opening = [&](size_t gate) { return emit(Opcode::Logistic, {gates[gate]}); };
    const Tensor cell = opening(0) * emit(Opcode::Tanh, {gates[1]}) + opening(2) * call.input(4);
    const Tensor output = opening(3) * emit(Opcode::Tanh, {cell});
    call.keep(1, output);
    call.keep(4, cell);
    return {output, cell, joined, sums};
}

Outputs single_lstm(const Call& call) {
    const auto [activation, cell_clip, projection_clip, is_basic, asymmetric] =
        call.options<Activation, float, float, bool, bool>();
    if (is_basic) return basic_lstm(call);
    const Lstm lstm{{.call = call, .cell_clip = cell_clip, .projection_clip = projection_clip},
                    {unsqueeze(call.input(0), {0}), true, false, activation, {asymmetric}}};
    return squeeze(lstm.run(), {0});
}

Outputs bidirectional_lstm(const Call& call) {
    const auto [activation, cell_clip, projection_clip, merge] = call.options<Activation, float, float, bool>();
    const bool time_major = call.table.scalar<bool>(4, true), asymmetric = call.table.scalar<bool>(5);
    constexpr size_t auxiliary = 39;
    const bool weighs_auxiliary = call.has(auxiliary + 1 + Forget);
    const auto [ahead, back] = both_directions(call, {call.input(0), time_major, false, activation, {asymmetric}},
                                               auxiliary, weighs_auxiliary);
    Lstm forward{{call, 1, 35, std::nullopt, cell_clip, projection_clip}, ahead};
    Lstm backward{{call, 18, 37, std::nullopt, cell_clip, projection_clip}, back};
    if (weighs_auxiliary) forward.auxiliary_weights = auxiliary + 1, backward.auxiliary_weights = auxiliary + 5;

    Attributes attributes = backward.attributes();
    attributes["reverse"] = int64_t{0};
    // The opcode has one input and one set of attributes for both directions.
    if (attributes != forward.attributes() || ahead.input.value() != back.input.value() ||
        call.is_quantized(1 + Forget)) {
        const Tensors outputs{forward.run(), backward.run()};
        return merge ? Tensors{concatenate(outputs, 2)} : outputs;
    }
    Tensors operands{ahead.input};
    forward.add_operands(operands);
    backward.add_operands(operands);
    attributes["merge_outputs"] = int64_t{merge};
    const Tensors results = call.builder.add(Opcode::BidirectionalSequenceLstm, operands, attributes);
    const auto states = results.end() - 4;
    forward.keep(states[0], states[1]);
    backward.keep(states[2], states[3]);
    return Tensors(results.begin(), states);
}

}  // namespace

Rules lstm_rules() {
    return {
        {"LSTM", single_lstm, 14, "in integers, only the full kernel with cells of 16 bits"},
        {"UNIDIRECTIONAL_SEQUENCE_LSTM", sequence_lstm, 71, "in integers, only with cells of 16 bits"},
        {"BIDIRECTIONAL_SEQUENCE_LSTM", bidirectional_lstm, 69},
    };
}

}  // namespace Mln::Circle
