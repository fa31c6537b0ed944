"""Circle's own operators, which TFLite's interpreter lacks, against numpy."""

import numpy as np
from tflite_writer import F32, I32, RELU, VALID, Slots, Type, options

INSTANCE_NORM, BCQ_FULLY_CONNECTED, BCQ_GATHER, GRU, RMS_NORM, ROPE = range(-2, -8, -1)


def given(graph, *shape, kind=F32):
    value = graph.input(kind, *shape)
    return value, graph.feed[-1]


def test_norms_and_rope(model, graph):
    (x, data), (gamma, scale), (beta, shift) = given(graph, 2, 3, 5, 6), given(graph, 6), given(graph, 6)
    graph.add(INSTANCE_NORM, [x, gamma, beta], Slots(254, [("Float32", 0.01), ("Int8", RELU)]))
    standard = (data - data.mean((1, 2), keepdims=True)) / np.sqrt(data.var((1, 2), keepdims=True) + 0.01)
    graph.add(RMS_NORM, [x, gamma], Slots(250, [("Float32", 0.02)]))
    for mode in (0, 1):
        graph.add(ROPE, [x, gamma, beta], Slots(249, [("Int32", mode)]))
    halves = np.concatenate([-data[..., 3:], data[..., :3]], -1)
    neighbours = np.stack([-data[..., 1::2], data[..., ::2]], -1).reshape(data.shape)
    model.check_against(
        np.maximum(standard * scale + shift, 0),
        data / np.sqrt((data * data).mean(-1, keepdims=True) + 0.02) * scale,
        data * shift + halves * scale,
        data * shift + neighbours * scale,
    )


def test_a_quantised_norm(model, graph):
    (x, codes), (gamma, scale) = given(graph, 3, 8, kind=Type("uint8", 0.02, 100)), given(graph, 8)
    graph.add(RMS_NORM, [x, gamma], Slots(250, [("Float32", 1e-6)]), to=Type("uint8", 0.03, 120), steps=1)
    real = (codes - 100.0) * 0.02
    steps = real / np.sqrt((real * real).mean(-1, keepdims=True)) * scale / 0.03
    model.check_against(np.clip(np.round(steps) + 120, 0, 255).astype(np.uint8))


def test_gru(model, graph):
    operands, arrays = zip(
        *(given(graph, *shape) for shape in [(4, 1, 5), (9, 3), (9,), (9, 5), (9,), (1, 3)]), strict=True
    )
    x, recurrent, recurrent_bias, weights, bias, state = arrays
    states = []
    for row in x:
        fresh, old = np.split(row @ weights.T + bias, 3, 1), np.split(state @ recurrent.T + recurrent_bias, 3, 1)
        update, reset = (1 / (1 + np.exp(-fresh[gate] - old[gate])) for gate in (0, 1))
        state = update * state + (1 - update) * np.tanh(fresh[2] + reset * old[2])
        states.append(state)
    for sequence in (False, True):
        graph.add(GRU, operands, Slots(251, [("Int8", 0), ("Bool", sequence)]))
    model.check_against(state[None], np.stack(states))


def test_binary_coded_weights(model, graph):
    clusters, hidden = [[2, 3], [1, 2]], 37
    scales, bits = graph.values(F32, 8), model.generator.integers(0, 2, (8, 64), dtype=np.uint8)
    planes = (2 * bits[:, :hidden].astype(np.float32) - 1) * scales[:, None]
    matrix = np.concatenate([planes[:6].reshape(3, 2, -1).sum(1), planes[6:]])
    coded = [graph.constant(F32, data=scales), np.packbits(bits, axis=1, bitorder="little").view(np.int32)]
    (x, data), (bias, shift) = given(graph, hidden, 2), given(graph, 5)
    graph.add(BCQ_FULLY_CONNECTED, [x, *coded, bias, clusters], Slots(253, [("Int32", hidden), ("Int8", RELU)]))
    graph.add(BCQ_GATHER, [*coded, graph.input(I32, data=[4, 0]), clusters], Slots(252, [("Int32", hidden)]))
    model.check_against(np.maximum(matrix @ data + shift[:, None], 0), matrix[[4, 0]])


def test_shuffled_weights_and_weights_with_a_zero_point(model, graph):
    model.is_circle = True
    (x, data), matrix, kind = given(graph, 2, 3), graph.values(F32, (32, 3)), Type("uint8", [0.1, 0.2], [100, 7])
    shuffled = graph.constant(F32, 32, 3, data=matrix.reshape(2, 16, 3).transpose(0, 2, 1))
    graph.add("FULLY_CONNECTED", [x, shuffled, None], options("FullyConnected", weights_format=127))
    graph.add("FULLY_CONNECTED", [x, graph.constant(kind, data=[[0, 110, 255], [7, 8, 0]]), None])
    model.check_against(data @ matrix.T, data @ np.array([[-10, 1, 15.5], [0, 0.2, -1.4]], np.float32).T)


def test_moved_codes_are_rescaled(model, graph):
    model.is_circle = True
    x, finer = graph.input(Type("uint8", 0.2, 10), data=[[[[4], [30]]]]), Type("uint8", 0.1, 100)
    graph.add("PAD", [x, [[0, 0], [0, 0], [0, 1], [0, 0]]], to=finer)
    window = options("Pool2D", padding=VALID, stride_h=1, stride_w=1, filter_height=1, filter_width=2)
    graph.add("AVERAGE_POOL_2D", [x], window, to=finer)
    model.check_against(np.array([[[[88], [140], [100]]]], np.uint8), np.array([[[[114]]]], np.uint8))
