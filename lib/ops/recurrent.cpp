// The plain recurrent layer, the gated recurrent unit, and SVDF. recurrence.hpp gives the layouts.
#include "ops/recurrence.hpp"

namespace Mln {
namespace {

/// Adds a vector to each row.
ElementFunction by_column(const LazyTensor& vector) {
    return [vector](KernelBuilder& kernel, const Shape& at) { return vector.broadcast(kernel, at); };
}

/// Stages the operands that are not views, as every step reads them.
Recurrence begin(Lowering& lowering, size_t lengths_position) {
    std::vector<LazyTensor>& operands = lowering.operands;
    for (LazyTensor& operand : operands) operand = lowering.kernel.view("operand", operand);
    const auto lengths = lengths_position < operands.size() ? std::optional(operands[lengths_position]) : std::nullopt;
    Recurrence recurrence(lowering, lengths, lowering.node.integer("reverse") != 0);
    recurrence.weigh_input(operands[1], by_column(operands[3]));
    return recurrence;
}

Types infer_rnn(Inference& inference) {
    RecurrentChecker operands(inference, 1);
    const Index size = operands.size_ahead(3, "state");
    operands.take("weights", {size, operands.features()});
    operands.take("recurrent weights", {size, size});
    operands.take("bias", {size});
    operands.take("state", {operands.batch(), size});
    if (!operands.done()) operands.take_lengths();
    return {operands.sequence(size), operands.state(size)};
}

std::vector<LazyTensor> lower_rnn(Lowering& lowering) {
    KernelBuilder& kernel = lowering.kernel;
    Recurrence recurrence = begin(lowering, 5);
    const Array hidden(kernel, "hidden", lowering.operands[4]);
    const LazyTensor outputs = recurrence.walk(hidden, [&] {
        const LazyTensor sums = products(kernel, "sums", hidden.view(), lowering.operands[2], {});
        recurrence.update(hidden, [&](const Shape& at) {
            return recurrence.gate(0, recurrence.input_share(at) + sums.element(kernel, at));
        });
    });
    return {outputs, hidden.view()};
}

Types infer_gru(Inference& inference) {
    RecurrentChecker operands(inference, 2);
    const Index size = operands.size_ahead(4, "state");
    operands.take("weights", {3 * size, operands.features()});
    operands.take("recurrent weights", {3 * size, size});
    operands.take("bias", {3 * size});
    operands.take("recurrent bias", {3 * size});
    operands.take("state", {operands.batch(), size});
    if (!operands.done()) operands.take_lengths();
    return {operands.sequence(size), operands.state(size)};
}

LazyTensor transposed(const LazyTensor& matrix) {
    const auto element = [=](KernelBuilder& kernel, const Shape& at) { return matrix.element(kernel, {at[1], at[0]}); };
    return {matrix.dtype, {matrix.shape[1], matrix.shape[0]}, element, matrix.is_view};
}

/// Whether its elements are worked out from codes where they are read.
bool is_decoded(KernelBuilder& kernel, const LazyTensor& matrix) {
    if (!matrix.is_view) return false;
    Expr element;
    kernel.collect([&] { element = matrix.element(kernel, {0, 0}); });
    return (element.op == Op::Cast ? element.operands[0] : element).op > Op::Bitcast;
}

/// The recurrent weights and biases of some neighbouring gates of a GRU.
struct Gates {
    LazyTensor weights, bias;

    Gates(Lowering& lowering, const Index& first, const Index& rows)
        : weights(rows_from(lowering.operands[2], first, rows)), bias(rows_from(lowering.operands[4], first, rows)) {
        // A constant that two products read cannot be packed. A batch's product would then lay it out at every step.
        // Codes are interleaved instead, which serves both.
        const bool is_part = rows != lowering.operands[2].shape[0];
        if (is_part && lowering.node.results[1].shape[0] != 1 && !is_decoded(lowering.kernel, weights))
            weights = transposed(lowering.kernel.stage("columns", transposed(weights)));
    }

    LazyTensor weigh(KernelBuilder& kernel, const LazyTensor& vectors) const {
        return products(kernel, "sums", vectors, weights, by_column(bias));
    }
};

/// `late` is the candidate's gate, if it weighs the state after the reset. `early` are the others.
void gru_step(KernelBuilder& kernel, const Recurrence& recurrence, const Array& hidden, const Gates& early,
              const std::optional<Gates>& late) {
    enum Gate { Update, Reset, Candidate };
    const Index& size = hidden.shape()[1];
    const LazyTensor sums = early.weigh(kernel, hidden.view());
    const auto place = [&](Gate gate, const Shape& at) { return with(at, 1, gate * size + at[1]); };
    const auto opening = [&](Gate gate, const Shape& at) {
        return recurrence.gate(0, recurrence.input_share(place(gate, at)) + sums.element(kernel, place(gate, at)));
    };
    const auto after_reset = [&](KernelBuilder&, const Shape& at) {
        return opening(Reset, at) * (late ? hidden.get(at) : sums.element(kernel, place(Candidate, at)));
    };
    LazyTensor memory{sums.dtype, hidden.shape(), after_reset};
    if (late) memory = late->weigh(kernel, kernel.stage("reset", memory));

    recurrence.update(hidden, [&](const Shape& at) {
        const Expr kept = kernel.let("kept", opening(Update, at));
        const Expr candidate =
            recurrence.gate(1, recurrence.input_share(place(Candidate, at)) + memory.element(kernel, at));
        return (constant(kept.dtype, 1.0) - kept) * candidate + kept * hidden.get(at);
    });
}

std::vector<LazyTensor> lower_gru(Lowering& lowering) {
    Recurrence recurrence = begin(lowering, 6);
    const Array hidden(lowering.kernel, "hidden", lowering.operands[5]);
    const Index& size = hidden.shape()[1];
    std::optional<Gates> late;
    if (lowering.node.integer("linear_before_reset") == 0) late.emplace(lowering, 2 * size, size);
    const Gates early(lowering, 0, (late ? 2 : 3) * size);
    const LazyTensor outputs =
        recurrence.walk(hidden, [&] { gru_step(lowering.kernel, recurrence, hidden, early, late); });
    return {outputs, hidden.view()};
}

Types infer_svdf(Inference& inference) {
    const Shape &input = ranked(inference, 0, 2), &time_weights = ranked(inference, 2, 2);
    const Index& filters = time_weights[0];
    const int64_t rank = inference.node.integer("rank");
    if (rank < 1 || filters % rank != 0) fail("its rank {} does not divide its {} filters", rank, filters);
    const Shape state{input[0], filters * time_weights[1]};
    require_shape(inference, inference.operands[1].shape, {filters, input[1]}, "feature weights");
    require_shape(inference, inference.operands[3].shape, state, "state");
    if (inference.operands.size() > 4) require_shape(inference, inference.operands[4].shape, {filters / rank}, "bias");
    const DType dtype = common_float_dtype(inference);
    return {{dtype, {input[0], filters / rank}}, {dtype, state}};
}

std::vector<LazyTensor> lower_svdf(Lowering& lowering) {
    KernelBuilder& builder = lowering.kernel;
    const std::vector<LazyTensor>& operands = lowering.operands;
    const DType dtype = operands[0].dtype;
    const Index rank = lowering.node.integer("rank"), filters = operands[2].shape[0], length = operands[2].shape[1];
    const LazyTensor input = builder.view("rows", operands[0]);
    const LazyTensor newest = products(builder, "features", input, builder.view("matrix", operands[1]), {});
    const Array memory(builder, "memory", dtype, operands[3].shape);
    each_apart(builder, {input.shape[0], filters, length}, [&](const Shape& at) {
        const Index place = at[1] * length + at[2];
        const auto later = [&] { return operands[3].element(builder, {at[0], place + 1}); };
        const auto now = [&] { return newest.element(builder, {at[0], at[1]}); };
        memory.set({at[0], place}, builder.choose({length - 2 - at[2]}, later, now));
    });
    const auto output = [=](KernelBuilder& kernel, const Shape& at) {
        const std::vector<Axis> axes{{"r", rank}, {"k", length}};
        const Expr sum = kernel.reduce(Op::Add, dtype, axes, [&](const Shape& inner) {
            const Index filter = at[1] * rank + inner[0];
            return memory.get({at[0], filter * length + inner[1]}) * operands[2].element(kernel, {filter, inner[1]});
        });
        return operands.size() > 4 ? sum + operands[4].broadcast(kernel, at) : sum;
    };
    return {{dtype, lowering.type().shape, output}, memory.view()};
}

}  // namespace

Family recurrent_operators() {
    return {
        {Opcode::UnidirectionalSequenceRnn,
         Category::Sequential,
         {{"input"}, {"weights"}, {"recurrent_weights"}, {"bias"}, {"state"}, {"lengths", optional_operand}},
         recurrent_attributes("tanh", {}),
         infer_rnn,
         lower_rnn},
        // The gates are update, reset and candidate. The second activation is the candidate's. `linear_before_reset`
        // resets the state's product and its bias, as Circle does, and not the state.
        {Opcode::Gru,
         Category::Sequential,
         {{"input"},
          {"weights"},
          {"recurrent_weights"},
          {"bias"},
          {"recurrent_bias"},
          {"state"},
          {"lengths", optional_operand}},
         recurrent_attributes("sigmoid tanh", {{"linear_before_reset", int64_t{1}}}),
         infer_gru,
         lower_gru},
        // One step. The state is [batch, filters * memory], with each filter's newest feature last. Each `rank`
        // neighbouring filters make one output. The results are the outputs and the new state.
        {Opcode::Svdf,
         Category::Sequential,
         {{"input"}, {"feature_weights"}, {"time_weights"}, {"state"}, {"bias", optional_operand}},
         {{"rank", int64_t{1}}},
         infer_svdf,
         lower_svdf},
    };
}

}  // namespace Mln
