// The plain recurrent layer, Circle's gated recurrent unit, and SVDF.
#include "frontend/circle/recurrence.hpp"

namespace Mln::Circle {
namespace {

/// From `first` on come the weights, the recurrent weights, the bias and the state.
Tensor run_rnn(const Call& call, const Direction& direction, size_t first,
               std::optional<size_t> auxiliary_weights = {}) {
    if (direction.input.rank() != 3 || !is_float(direction.input.dtype()))
        fail("its input is {}{}", name_of(direction.input.dtype()), text_of(call.input(0).shape()));
    const Tensor bias = call.real(first + 2), state = call.state(first + 3, {direction.batch(), bias.size()});
    const auto weights = stack_codes(call, {first}), recurrent = stack_codes(call, {first + 1});
    Tensors results;
    if (weights && recurrent && !auxiliary_weights) {
        const auto step = [&](const Tensor& from_input, const Tensors& now) -> Tensors {
            return {activate(from_input + hybrid_product(now[0], *recurrent, direction.hybrid), direction.activation)};
        };
        results = scan(direction, hybrid_product(direction.input, *weights, direction.hybrid) + bias, {state}, step);
    } else {
        Tensor matrix = real_weights(call, first);
        if (auxiliary_weights) matrix = concatenate({matrix, real_weights(call, *auxiliary_weights)}, 1);
        results = call.builder.add(Opcode::UnidirectionalSequenceRnn,
                                   {direction.input, matrix, real_weights(call, first + 1), bias, state},
                                   direction.attributes("", 1));
    }
    call.keep(first + 3, results[1]);
    return results[0];
}

Outputs single_rnn(const Call& call) {
    const auto [activation, asymmetric] = call.options<Activation, bool>();
    return squeeze(run_rnn(call, {unsqueeze(call.input(0), {0}), true, false, activation, {asymmetric}}, 1), {0});
}

Outputs sequence_rnn(const Call& call) {
    const auto [time_major, activation, asymmetric] = call.options<bool, Activation, bool>();
    return run_rnn(call, {call.input(0), time_major, false, activation, {asymmetric}}, 1);
}

Outputs bidirectional_rnn(const Call& call) {
    const auto [time_major, activation, merge, asymmetric] = call.options<bool, Activation, bool, bool>();
    constexpr size_t auxiliary = 9;
    const auto [forward, backward] = both_directions(call, {call.input(0), time_major, false, activation, {asymmetric}},
                                                     auxiliary, call.has(auxiliary + 1));
    const auto if_given = [&](size_t position) { return call.has(position) ? std::optional(position) : std::nullopt; };
    const Tensors outputs{run_rnn(call, forward, 1, if_given(auxiliary + 1)),
                          run_rnn(call, backward, 5, if_given(auxiliary + 2))};
    return merge ? Tensors{concatenate(outputs, 2)} : outputs;
}

Outputs gru(const Call& call) {
    enum { Input, RecurrentWeights, RecurrentBias, Weights, Bias, State };
    const auto [activation, returns_sequence, says_time_major] = call.options<Activation, bool, bool>();
    const Tensor x = call.real(Input), weights = call.real(Weights), recurrent = call.real(RecurrentWeights);
    // ONE's runtime takes the first axis for time, and its compiler leaves the option unset.
    const bool time_major = says_time_major || x.extent(1) == call.input(State).extent(0);
    const Direction direction{x, time_major, false, activation == Activation::None ? Activation::Tanh : activation};
    const auto bias = [&](size_t position) {
        return call.has(position) ? call.real(position) : filled(number_like(x, 0), {weights.extent(0)});
    };
    const Tensor state = broadcast_to(call.real(State), {direction.batch(), recurrent.extent(1)});
    const Tensors results =
        call.builder.add(Opcode::Gru, {x, weights, recurrent, bias(Bias), bias(RecurrentBias), state},
                         direction.attributes("sigmoid", 1));
    return call.as_output(returns_sequence ? results[0] : unsqueeze(results[1], {time_major ? 0 : 1}));
}

enum SvdfOperand { Input, FeatureWeights, TimeWeights, Bias, Memory };

/// The memory [batch, filters, length] without its oldest features, and with the newest.
Tensor remember(const Tensor& memory, const Tensor& features) {
    return concatenate({slice(memory, 2, 1, memory.extent(2) - 1), unsqueeze(features, {2})}, 2);
}

/// Each `rank` neighbouring filters make one output.
Tensor filter_in_time(const Tensor& memory, const Tensor& weights, int64_t rank) {
    const Shape groups{memory.extent(0), memory.extent(1) / rank, rank * memory.extent(2)};
    return reduce(Opcode::Sum, reshape(memory * weights, groups), {2}, false);
}

/// TFLite ignores the activation here, and leaves it to the output's range.
Tensor integer_svdf(const Call& call, const Tensor& old, int64_t rank) {
    const Quantized x = call.quantized(Input), features = call.quantized(FeatureWeights);
    const Quantized time = call.quantized(TimeWeights);
    const Coding kept = Coding::of(call.declared(Memory)), result = call.output_coding();
    const Tensor sums = fully_connected({x.narrow_steps(), features.codes});
    const Tensor memory =
        remember(old, to_codes(rescale(sums, x.coding.scale * features.coding.scale / kept.scale), kept));
    call.keep(Memory, memory);
    Tensor outputs = filter_in_time(Quantized{memory, kept}.steps(), time.steps(), rank);
    if (call.has(Bias)) outputs = outputs + call.input(Bias);
    return to_codes(rescale(outputs, kept.scale * time.coding.scale / result.scale), result);
}

Outputs svdf(const Call& call) {
    const auto [rank, activation, asymmetric] = call.options<int32_t, Activation, bool>();
    if (rank < 1) fail("its rank is {}", rank);
    const Tensor x = call.input(Input), time = real_weights(call, TimeWeights);
    const Tensor old = call.state(Memory, {x.extent(0), time.size()});
    const Tensor by_filter = reshape(old, {x.extent(0), time.extent(0), time.extent(1)});
    if (call.is_quantized()) return integer_svdf(call, by_filter, rank);

    if (const std::optional<SymmetricWeights> weights = SymmetricWeights::of(call, FeatureWeights)) {
        const Tensor memory = remember(by_filter, hybrid_product(x, *weights, {asymmetric}));
        call.keep(Memory, memory);
        const Tensor outputs = filter_in_time(memory, time, rank);
        return activate(call.has(Bias) ? outputs + call.real(Bias) : outputs, activation);
    }
    Tensors operands{x, call.real(FeatureWeights), time, old};
    if (call.has(Bias)) operands.push_back(call.real(Bias));
    const Tensors results = call.builder.add(Opcode::Svdf, operands, {{"rank", int64_t{rank}}});
    call.keep(Memory, results[1]);
    return activate(results[0], activation);
}

}  // namespace

Rules recurrent_rules() {
    return {
        {"RNN", single_rnn, 7},
        {"UNIDIRECTIONAL_SEQUENCE_RNN", sequence_rnn, 31},
        {"BIDIRECTIONAL_SEQUENCE_RNN", bidirectional_rnn, 70},
        {"GRU", gru, 251, in_floats},
        {"SVDF", svdf, 6},
    };
}

}  // namespace Mln::Circle
