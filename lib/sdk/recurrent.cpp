// The recurrent layers.
#include <mln/sdk/functional.hpp>

#include "sdk/emitter.hpp"

namespace Mln::Sdk::Functional {
namespace {

/// Fills in what the caller left out.
struct Layer {
    Emitter& emit;
    const Tensor& input;
    const RecurrentWeights& weights;
    const RecurrentOptions& options;

    Tensor bias(const std::optional<Tensor>& given) const {
        return given ? *given : emit.full(0, input.dtype(), {weights.hidden.extent(0)});
    }
    Tensor both_biases() const {
        return emit.helper(Opcode::Add, {bias(weights.input_bias), bias(weights.hidden_bias)});
    }
    Tensor state(const std::optional<Tensor>& given) const {
        return given
                   ? *given
                   : emit.full(0, input.dtype(), {input.extent(options.batch_first ? 0 : 1), weights.hidden.extent(1)});
    }

    RecurrentResult run(Opcode opcode, const Tensors& operands) const {
        const Attributes attributes{{"time_major", int64_t{!options.batch_first}},
                                    {"reverse", int64_t{options.reverse}}};
        const Tensors results = emit.results_of(emit.main(opcode, operands, attributes));
        if (results.size() > 2) return {results[0], results[1], results[2]};
        if (options.cell) fail("only an LSTM has a cell state");
        return {results[0], results[1]};
    }
};

/// PyTorch stacks reset, update and candidate, and the opcode has the first two the other way round.
Tensor update_gate_first(Emitter& emit, const Tensor& stack) {
    const Tensors gates = emit.results_of(emit.helper(Opcode::Split, {stack}, {{"count", GRU::gates}}));
    return emit.helper(Opcode::Concatenation, {gates[1], gates[0], gates[2]});
}

}  // namespace

RecurrentResult RNN::build(Operations& operations, const Tensor& input, const RecurrentWeights& weights,
                           const Options& options) {
    return Emitter::run(operations, "rnn", {input, weights.input, weights.hidden}, [&](Emitter& emit) {
        const Layer layer{emit, input, weights, options};
        return layer.run(Opcode::UnidirectionalSequenceRnn,
                         {input, weights.input, weights.hidden, layer.both_biases(), layer.state(options.hidden)});
    });
}

RecurrentResult GRU::build(Operations& operations, const Tensor& input, const RecurrentWeights& weights,
                           const Options& options) {
    return Emitter::run(operations, "gru", {input, weights.input, weights.hidden}, [&](Emitter& emit) {
        const Layer layer{emit, input, weights, options};
        return layer.run(Opcode::Gru,
                         {input, update_gate_first(emit, weights.input), update_gate_first(emit, weights.hidden),
                          update_gate_first(emit, layer.bias(weights.input_bias)),
                          update_gate_first(emit, layer.bias(weights.hidden_bias)), layer.state(options.hidden)});
    });
}

RecurrentResult LSTM::build(Operations& operations, const Tensor& input, const RecurrentWeights& weights,
                            const Options& options) {
    return Emitter::run(operations, "lstm", {input, weights.input, weights.hidden}, [&](Emitter& emit) {
        const Layer layer{emit, input, weights, options};
        return layer.run(Opcode::UnidirectionalSequenceLstm, {input, weights.input, weights.hidden, layer.both_biases(),
                                                              layer.state(options.hidden), layer.state(options.cell)});
    });
}

}  // namespace Mln::Sdk::Functional
