// What the recurrent operators share. Float layers have opcodes; hybrid and integer ones are loops of ordinary nodes.
#pragma once

#include "frontend/circle/contraction.hpp"

namespace Mln::Circle {

/// One direction of a layer.
struct Direction {
    Tensor input;  ///< [time, batch, features] if `time_major`, else [batch, time, features].
    bool time_major = true;
    bool reverse = false;
    Activation activation = Activation::Tanh;
    Hybrid hybrid;

    const Index& batch() const { return input.extent(time_major ? 1 : 0); }
    /// Those of a recurrent opcode, with that many activations after the leading ones.
    Attributes attributes(const std::string& leading, int count) const;
};

/// Takes one time's slice and the states, and gives the next states, of which the first is also the output.
using Step = std::function<Tensors(const Tensor&, const Tensors&)>;

/// The outputs at all times, and then the last states. `sequence` is laid out as the direction's input.
Tensors scan(const Direction& direction, const Tensor& sequence, const Tensors& states, const Step& step);

/// The matrices at those positions as one, with a scale for each row. Nothing unless all are symmetric codes.
std::optional<SymmetricWeights> stack_codes(const Call& call, const std::vector<size_t>& positions);

/// The directions of a bidirectional layer. With weights for it, an auxiliary input gives both more features, and
/// without them it is the input of the second.
std::pair<Direction, Direction> both_directions(const Call& call, Direction forward, size_t auxiliary,
                                                bool has_weights);

/// The positions of the operands of one direction of an LSTM.
struct LstmLayout {
    enum Gate { Input, Forget, Cell, Output };

    const Call& call;
    size_t first = 1, hidden_state = 18;
    std::optional<size_t> first_norm = 20;
    double cell_clip = 0, projection_clip = 0;

    size_t weights(Gate gate = Input) const { return first + gate; }
    size_t recurrent_weights(Gate gate = Input) const { return first + 4 + gate; }
    size_t peephole(Gate gate) const { return first + 8 + (gate == Output ? Cell : gate); }
    size_t bias(Gate gate = Input) const { return first + 11 + gate; }
    size_t projection() const { return first + 15; }
    size_t projection_bias() const { return first + 16; }
    size_t cell_state() const { return hidden_state + 1; }
    size_t norm(Gate gate = Input) const { return first_norm.value() + gate; }

    /// Without one, the input gate is 1 less the forget gate.
    bool has_input_gate() const { return call.has(weights(Input)); }
    bool has_peephole(Gate gate) const { return gate != Cell && call.has(peephole(gate)); }
    bool has_norms() const { return first_norm && call.has(norm(Forget)); }
    Index cells() const { return call.input(weights(Output)).extent(0); }
    Index size() const { return call.input(recurrent_weights(Output)).extent(-1); }

    /// The positions, from that of the input gate's, for the gates that it has.
    std::vector<size_t> each_gate(size_t position) const;
    /// One gate's part of sums that are stacked in that order.
    Tensor part(const Tensor& sums, Gate gate) const;
};

// These take the hidden and the cell state, and give the outputs and the two new states.

/// Nothing unless all its matrices are symmetric codes.
std::optional<Tensors> hybrid_lstm(const LstmLayout& layout, const Direction& direction, const Tensors& states);
/// With codes of 8 bits, and gates and cells of 16.
Tensors integer_lstm(const LstmLayout& layout, const Direction& direction, const Tensors& states);

}  // namespace Mln::Circle
