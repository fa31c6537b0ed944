"""LSTM, GRU and RNN with what ONNX's own tests leave out."""

import numpy as np
import pytest
from command import build, random, run

BOUNDS = ("--dim", "t=..9", "--dim", "b=..7")


def weights(gates, directions, size=5):
    rows = gates * size
    return {
        "w": random(directions, rows, 3) / 2,
        "r": random(directions, rows, size, seed=1) / 2,
        "bias": random(directions, 2 * rows),
    }


def calls(states):
    for steps, lengths in [(1, [1]), (9, [9, 0, 4, 1, 9, 2, 7]), (4, [3, 2])]:
        batch = len(lengths)
        first = [random(2, batch, 5, seed=seed) for seed in range(states)]
        yield [random(steps, batch, 3), np.array(lengths, np.int32), *first]


@pytest.mark.parametrize(
    "attributes",
    [
        "clip = 0.7",
        "input_forget = 1",
        'activations = ["HardSigmoid", "Softsign", "Tanh", "Sigmoid", "LeakyRelu", "ScaledTanh"],'
        "activation_alpha = [0.3, 0.1, 0.8], activation_beta = [0.4, 1.5]",
    ],
)
def test_lstm_both_ways_with_lengths_and_peepholes(onnx_case, attributes):
    graph = f"""g (float[t, b, 3] x, int32[b] lengths, float[2, b, 5] h, float[2, b, 5] c) => (y, last_h, last_c) {{
        y, last_h, last_c = LSTM <hidden_size = 5, direction = "bidirectional", {attributes}>
                                 (x, w, r, bias, lengths, h, c, p) }}"""
    onnx_case(graph, opset=7, p=random(2, 15), **weights(4, 2)).check(*calls(2), flags=BOUNDS)


@pytest.mark.parametrize(
    ("operator", "gates", "attribute"),
    [("GRU", 3, "linear_before_reset = 1"), ("GRU", 3, "clip = 0.9"), ("RNN", 1, 'activations = ["Relu", "Tanh"]')],
)
def test_gru_and_rnn_both_ways_with_lengths(onnx_case, operator, gates, attribute):
    graph = f"""g (float[t, b, 3] x, int32[b] lengths, float[2, b, 5] h) => (y, last) {{
        y, last = {operator} <hidden_size = 5, direction = "bidirectional", {attribute}>
                             (x, w, r, bias, lengths, h) }}"""
    onnx_case(graph, **weights(gates, 2)).check(*calls(1), flags=BOUNDS)


def test_wide_lstm_in_reverse(onnx_case):
    graph = (
        """g (float[t, b, 3] x) => (last) { "", last = LSTM <hidden_size = 131, direction = "reverse"> (x, w, r) }"""
    )
    case = onnx_case(graph, w=random(1, 524, 3), r=random(1, 524, 131) / 10)
    case.check([random(9, 7, 3)], [random(2, 1, 3)], flags=BOUNDS)


@pytest.mark.parametrize("scales", [(1,), (1, 20)])
def test_lstm_with_quantised_weights(onnx_case, scales):
    graph = """g (float[4, 2, 3] x) => (y) {
        y = com.microsoft.DynamicQuantizeLSTM <hidden_size = 5> (x, w, r, "", "", "", "", "", s, z, s, z) }"""
    codes = {"w": random(1, 3, 20, dtype=np.int8) * 9 - 27, "r": random(1, 5, 20, dtype=np.int8) * 9 - 27}
    case = onnx_case(graph, s=np.abs(random(*scales)) / 50, z=np.zeros(scales, np.int8), **codes)
    # ONNX Runtime rounds the input and the state to 8 bits too.
    case.check([random(4, 2, 3)], tolerance=2e-2)


def test_length_beyond_the_sequence_is_an_error(onnx_case):
    graph = "g (float[4, 1, 3] x, int32[1] lengths) => (y) { y = RNN <hidden_size = 5> (x, w, r, bias, lengths) }"
    artifact = build(onnx_case(graph, **weights(1, 1)).path)
    assert "out of range" in run(artifact, [random(4, 1, 3), np.array([5], np.int32)], status=1)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('direction = "up"', "not forward, reverse or bidirectional"),
        ('direction = "bidirectional"', "[1, 30] and [2, 30] differ"),
        ("hidden_size = 4", "hidden_size"),
        ('activations = ["Tanh"]', "needs 2"),
        ('activations = ["Tanh", "Gelu"]', "not an activation"),
    ],
)
def test_malformed_attributes(onnx_case, attributes, message):
    graph = f"g (float[4, 1, 3] x) => (y) {{ y = GRU <{attributes}> (x, w, r, bias) }}"
    assert message in onnx_case(graph, **weights(3, 1)).refusal()
