import numpy as np
import pytest
from tflite_writer import F32, I32, RELU, TANH, Type, coded, options

BATCH, TIME, FEATURES, CELLS = 2, 5, 7, 9
VARIANTS = [("peepholes",), ("projection",), ("coupled", "norms", "peepholes"), ("projection", "peepholes")]


def matrix(graph, mode, *shape):
    if mode == "float32":
        return graph.constant(F32, data=graph.values(F32, shape) / 2)
    kind = Type("int8", graph.model.generator.uniform(0.004, 0.008))
    if mode == "old hybrid":
        return graph.constant(Type("uint8", kind.scale), data=graph.values(kind, shape).view(np.uint8))
    return graph.constant(kind, *shape)


def lstm_operands(graph, mode, variant, features=FEATURES):
    """The seventeen parameters, the two states, and the four vectors of layer norms."""
    # The integer reference kernel takes the count of outputs for that of peepholes, so it needs the two to be equal.
    size = 4 if variant == ("projection",) else CELLS

    def each_gate(make, count=4, wanted=True):
        return [make() if wanted and (gate > 0 or "coupled" not in variant) else None for gate in range(count)]

    def vector(count, kind):
        return graph.constant(kind if mode == "int8" else F32, count)

    def bias(count=CELLS):
        if mode != "int8":
            return graph.constant(F32, count)
        return graph.constant(Type("int32", 1e-4), data=graph.values(I32, count) * 700)

    def peephole():
        return vector(CELLS, Type("int16", 2e-5)) if mode == "int8" else matrix(graph, mode, CELLS)

    operands = each_gate(lambda: matrix(graph, mode, CELLS, features))
    operands += each_gate(lambda: matrix(graph, mode, CELLS, size))
    operands += each_gate(peephole, 3, "peepholes" in variant) + each_gate(bias)
    operands += [matrix(graph, mode, size, CELLS), bias(size)] if "projection" in variant else [None, None]
    hidden, cell = (coded(mode, 1), Type("int16", 2**-12)) if mode == "int8" else (F32, F32)
    states = [graph.variable(hidden, BATCH, size), graph.variable(cell, BATCH, CELLS)]
    return operands, states, each_gate(lambda: vector(CELLS, Type("int16", 4e-5)), 4, "norms" in variant)


@pytest.mark.parametrize("mode", ["float32", "hybrid", "old hybrid", "int8"])
def test_lstm(model, graph, mode):
    kind = coded(mode, 2, 11) if mode == "int8" else F32
    for variant in VARIANTS:
        shared = {"fused_activation_function": TANH, "asymmetric_quantize_inputs": "projection" in variant}
        if "projection" in variant:
            shared |= {"cell_clip": 0.9, "proj_clip": 0.6}
        for name, shape, settings in [
            ("LSTM", (BATCH,), options("LSTM", **shared)),
            (
                "UNIDIRECTIONAL_SEQUENCE_LSTM",
                (TIME, BATCH) if "projection" in variant else (BATCH, TIME),
                options("UnidirectionalSequenceLSTM", time_major="projection" in variant, **shared),
            ),
        ]:
            operands, states, norms = lstm_operands(graph, mode, variant)
            inner = [Type("int16", 3e-4)] * 4 + [states[0].type] if mode == "int8" else []
            graph.add(
                name,
                [graph.input(kind, *shape, FEATURES), *operands, *states, *norms],
                settings,
                to=states[0].type,
                steps="norms" in variant,
                intermediates=[graph.tensor(each).index for each in inner],
            )
    model.check_in_turn()


def test_basic_lstm(model, graph):
    operands = [graph.input(F32, BATCH, FEATURES), graph.input(F32, BATCH, CELLS)]
    operands += [graph.constant(F32, 4 * CELLS, FEATURES + CELLS), graph.constant(F32, 4 * CELLS)]
    settings = options("LSTM", fused_activation_function=TANH, kernel_type=1)
    graph.add("LSTM", [*operands, graph.input(F32, BATCH, CELLS)], settings, to=[F32] * 4)
    model.check()


@pytest.mark.parametrize("mode", ["float32", "hybrid"])
def test_bidirectional_layers(model, graph, mode):
    x, other = graph.input(F32, TIME, BATCH, FEATURES), graph.input(F32, TIME, BATCH, FEATURES)
    cases = [(False, other, False), (True, None, False), (False, None, False), (True, other, True)]
    # Hybrid weights for an auxiliary input are dequantised, which is more exact than the reference.
    for merge, auxiliary, weighed in cases if mode == "float32" else cases[:3]:
        shared = {"fused_activation_function": TANH, "merge_outputs": merge, "time_major": True}
        results = [F32] * (2 - merge)
        ahead, ahead_states, _ = lstm_operands(graph, mode, VARIANTS[merge])
        back, back_states, _ = lstm_operands(graph, mode, VARIANTS[merge])
        more = [matrix(graph, mode, CELLS, FEATURES) if weighed else None for _ in range(8)]
        operands = [x, *ahead, *back, *ahead_states, *back_states, auxiliary, *more]
        graph.add("BIDIRECTIONAL_SEQUENCE_LSTM", operands, options("BidirectionalSequenceLSTM", **shared), to=results)
        if mode == "hybrid":
            continue  # The reference kernel crashes or strays far from its own float form.
        operands = [x, *rnn_operands(graph, mode), *rnn_operands(graph, mode), auxiliary, *more[:2]]
        graph.add("BIDIRECTIONAL_SEQUENCE_RNN", operands, options("BidirectionalSequenceRNN", **shared), to=results)
    model.check_in_turn()


def rnn_operands(graph, mode):
    matrices = [matrix(graph, mode, CELLS, FEATURES), matrix(graph, mode, CELLS, CELLS)]
    return [*matrices, graph.constant(F32, CELLS), graph.variable(F32, BATCH, CELLS)]


def test_rnn_and_svdf(model, graph):
    x, sequence = graph.input(F32, BATCH, FEATURES), graph.input(F32, BATCH, TIME, FEATURES)
    for mode, asymmetric in [("float32", False), ("hybrid", False), ("hybrid", True), ("old hybrid", False)]:
        shared = {"fused_activation_function": RELU, "asymmetric_quantize_inputs": asymmetric}
        graph.add("RNN", [x, *rnn_operands(graph, mode)], options("RNN", **shared))
        graph.add(
            "UNIDIRECTIONAL_SEQUENCE_RNN", [sequence, *rnn_operands(graph, mode)], options("SequenceRNN", **shared)
        )
        operands = [matrix(graph, mode, 6, FEATURES), matrix(graph, mode, 6, 3), graph.constant(F32, 3)]
        graph.add("SVDF", [x, *operands, graph.variable(F32, BATCH, 18)], options("SVDF", rank=2, **shared))
    operands = [matrix(graph, "int8", 6, FEATURES), graph.constant(Type("int16", 2e-5), 6, 3)]
    operands += [graph.constant(Type("int32", 2e-8), 3), graph.variable(Type("int16", 1e-3), BATCH, 18)]
    settings = options("SVDF", rank=2, fused_activation_function=RELU)
    graph.add("SVDF", [graph.input(coded("int8"), BATCH, FEATURES), *operands], settings, to=coded("int8", 9))
    model.check_in_turn(calls=5)


@pytest.mark.parametrize("mode", ["float32", "int8"])
def test_a_sequence_of_open_length(model, graph, mode):
    x = graph.input(coded(mode), BATCH, 1, FEATURES, name="x", shape_signature=[BATCH, -1, FEATURES])
    operands, states, _ = lstm_operands(graph, mode, ())
    inner = [graph.tensor(states[0].type).index for _ in range(5 if mode == "int8" else 0)]
    settings = options("UnidirectionalSequenceLSTM", fused_activation_function=TANH)
    graph.add("UNIDIRECTIONAL_SEQUENCE_LSTM", [x, *operands, *states], settings, to=states[0].type, intermediates=inner)
    feeds = [[graph.values(x.type, (BATCH, time, FEATURES))] for time in (1, 6)]
    model.check(*feeds, flags=["--shape", f"x={BATCH}xTx{FEATURES}", "--dim", "T=..8"])


def test_a_variable_as_an_output(model, graph):
    operands = rnn_operands(graph, "float32")
    graph.add("RNN", [graph.input(F32, BATCH, FEATURES), *operands], options("RNN", fused_activation_function=TANH))
    graph.returns(operands[-1])
    model.check_in_turn()
