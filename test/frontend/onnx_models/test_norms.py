"""Norms, losses, and the activations and norms that ONNX Runtime fuses."""

import numpy as np
import pytest
from command import assert_close, build, random, run

ROWS = ("--dim", "n=..9")


@pytest.mark.parametrize(("name", "dtype", "tolerance"), [("float", np.float32, 1e-5), ("float16", np.float16, 2e-3)])
def test_image_norms(onnx_case, name, dtype, tolerance):
    graph = f"""g ({name}[2, 6, n, 3] x) => (batch, instance, group, layer) {{
        batch = BatchNormalization(x, s, b, m, v)
        instance = InstanceNormalization(x, s, b)
        group = GroupNormalization<num_groups = 2>(x, s, b)
        layer = LayerNormalization<axis = 2>(x, last)
    }}"""
    s, b, m, v = (random(6, dtype=dtype, seed=seed) for seed in range(4))
    case = onnx_case(graph, s=s, b=b, m=m, v=np.abs(v), last=random(3, dtype=dtype))
    case.check(*([random(2, 6, n, 3, dtype=dtype)] for n in (1, 7)), flags=ROWS, tolerance=tolerance)


def test_old_opsets(onnx_case):
    graph = """g (float[2, n, 4, 3] x, float[2, 4, 3] y) => (soft, logarithm, batch, local) {
        soft = Softmax(x)
        logarithm = LogSoftmax<axis = 2>(x)
        batch = BatchNormalization<spatial = 0>(y, s, s, s, v)
        local = LRN<size = 3, alpha = 0.5>(x)
    }"""
    case = onnx_case(graph, opset=7, s=random(4, 3), v=np.abs(random(4, 3, seed=1)))
    case.check([random(2, 5, 4, 3), random(2, 4, 3)], flags=ROWS)


def test_batch_statistics(onnx_case):
    graph = """g (float[n, 3, 5] x) => (y, mean, variance) {
        y, mean, variance = BatchNormalization<training_mode = 1, momentum = 0.75>(x, s, s, s, v)
    }"""
    onnx_case(graph, s=random(3), v=np.abs(random(3, seed=1))).check([random(7, 3, 5)], flags=ROWS)


def test_unit_lengths_of_extreme_rows(onnx_case):
    x = np.array([[0, 0], [3e30, -4e30], [3e-30, -4e-30]], np.float32)
    artifact = build(onnx_case("g (float[3, 2] x) => (y) { y = LpNormalization(x) }").path)
    assert_close(run(artifact, [x]), [np.array([[0, 0], [0.6, -0.8], [0.6, -0.8]], np.float32)])


def test_losses(onnx_case):
    graph = """g (float[n, 7, 3] x, int64[n, 3] labels) => (mean, each) {
        mean = SoftmaxCrossEntropyLoss<ignore_index = 2>(x, labels, w)
        each = NegativeLogLikelihoodLoss<reduction = "none">(x, labels)
    }"""
    onnx_case(graph, w=np.abs(random(7))).check([random(5, 7, 3), random(5, 3, dtype=np.int64)], flags=ROWS)


def test_fused_activations_and_norms(onnx_case):
    graph = """g (float[2, n, 17] x, float[n, 17] skip) => (a, b, c, d, e, e_sum, f, f_sum, rms, layer) {
        a = com.microsoft.Gelu(x)
        b = com.microsoft.BiasGelu(x, bias)
        c = com.microsoft.FastGelu(x, bias)
        d = com.microsoft.QuickGelu(x)
        e, "", "", e_sum = com.microsoft.SkipLayerNormalization(x, skip, gamma, beta, bias)
        f, "", "", f_sum = com.microsoft.SkipSimplifiedLayerNormalization<epsilon = 0.1>(x, a, gamma, bias)
        rms = SimplifiedLayerNormalization(x, gamma)
        layer = LayerNormalization(x, gamma, beta)
    }"""
    case = onnx_case(graph, opset=14, bias=random(17), gamma=random(17, seed=1), beta=random(17, seed=2))
    case.check([random(2, 5, 17), random(5, 17)], flags=ROWS)


def test_embed_layer_normalization(onnx_case):
    graph = """g (int32[2, n] ids, int32[2, n] segments, int32[2, n] mask) => (y, lengths, total) {
        y, lengths, total = com.microsoft.EmbedLayerNormalization(ids, segments, w, p, s, gamma, gamma, mask)
    }"""
    ids, mask = random(2, 5, dtype=np.int32), (np.arange(5) < [[5], [2]]).astype(np.int32)
    case = onnx_case(graph, w=random(7, 8), p=random(9, 8), s=random(2, 8), gamma=random(8))
    case.check([ids, ids % 2, mask], flags=ROWS)


def test_group_norm_with_channels_last(onnx_case):
    graph = "g (float[2, 5, 3, 6] x) => (y) { y = com.microsoft.GroupNorm<groups = 2, activation = 1>(x, s, b) }"
    x, scale, bias = random(2, 5, 3, 6), random(6), random(6, seed=1)
    groups = x.reshape(2, 15, 2, 3)
    normalized = (groups - groups.mean((1, 3), keepdims=True)) / np.sqrt(groups.var((1, 3), keepdims=True) + 1e-5)
    y = normalized.reshape(x.shape) * scale + bias
    assert_close(run(build(onnx_case(graph, s=scale, b=bias).path), [x]), [y / (1 + np.exp(-y))])


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ("GroupNormalization<num_groups = 4>(x, s, s)", "whole groups"),
        ("GroupNormalization<num_groups = 0>(x, s, s)", "0 groups"),
        ("LpNormalization<p = 3>(x)", "its p is 3"),
        ("LRN<size = 0>(x)", "its size is 0"),
        ("LayerNormalization<axis = 3>(x, s)", "no axis 3"),
    ],
)
def test_malformed_norms(onnx_case, node, cause):
    assert cause in onnx_case(f"g (float[2, 6, 6] x) => (y) {{ y = {node} }}", s=random(6)).refusal()
