"""Patterns from the files that exporters and ONNX Runtime's tools write."""

import numpy as np
import pytest
from command import random, run

DURATIONS = """g (int64[n] durations) => (y) {
    total = ReduceSum<keepdims = 0>(durations)
    y = Range(zero, total, one)
}"""
ENDS = {"zero": np.array(0), "one": np.array(1)}


def test_a_size_without_a_bound_gets_one_from_the_user(onnx_case):
    case = onnx_case(DURATIONS, **ENDS)
    message = case.refusal("--dim", "n=..99")
    assert "--dim total=..MAX" in message
    assert "--value" not in message
    case.check([np.array([3, 4])], [np.array([20])], flags=["--dim", "n=..99", "--dim", "total=..20"])
    assert "1..20" in run(case.path.parent / "build/model.mln", [np.array([20, 1])], status=1)


def test_a_bound_leaves_the_known_sizes_alone(onnx_case):
    graph = """g (float[1, 2, 3, 5] x, int64[2] wanted) => (y) {
        front = Shape<end = 2>(x)
        sizes = Concat<axis = 0>(front, wanted)
        y = Resize<mode = "linear">(x, , , sizes)
    }"""
    calls = [[random(1, 2, 3, 5), np.array(wanted)] for wanted in ([7, 4], [9, 9])]
    onnx_case(graph).check(*calls, flags=["--dim", "sizes=3..9"])


def test_only_a_short_list_of_integers_takes_a_bound(onnx_case):
    case = onnx_case("g (float[3] x) => (y) { y = Relu(x) }")
    assert "not a short list of integers" in case.refusal("--dim", "y=..4")


def test_a_dimension_comes_before_a_tensor_of_the_same_name(onnx_case):
    onnx_case("g (float[y] x) => (y) { y = Relu(x) }").check([random(3)], flags=["--dim", "y=..4"])


def test_axes_are_not_offered_a_bound(onnx_case):
    message = onnx_case("g (float[3] x, int64[1] axes) => (y) { y = Unsqueeze(x, axes) }").refusal()
    assert "--value axes=" in message
    assert "--dim" not in message


def test_channels_are_inferred_from_a_flattened_image(onnx_case):
    graph = """g (float[1, 4, h, w] x) => (y) {
        patches = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, filter)
        tokens = Reshape(patches, flat)
        space = Shape<start = 2>(patches)
        target = Concat<axis = 0>(front, space)
        image = Reshape(tokens, target)
        y = Conv<pads = [1, 1, 1, 1]>(image, filter)
    }"""
    case = onnx_case(graph, filter=random(4, 4, 3, 3), flat=np.array([1, 4, -1]), front=np.array([1, -1]))
    case.check([random(1, 4, 7, 10)], flags=["--dim", "h=..12", "--dim", "w=..12"])


def test_a_chain_of_unpadded_windows_has_a_plain_extent(onnx_case):
    layers = " ".join(f"x{i + 1} = Conv<strides = [2]>(x{i}, filter)" for i in range(7))
    case = onnx_case(f"g (float[1, 2, n] x0) => (x7) {{ {layers} }}", filter=random(2, 2, 3))
    assert ", 2, max(0, (n - 255) / 128 + 1)]" in case.graph("--dim", "n=..999")
    case.check([random(1, 2, 255)], [random(1, 2, 999)], flags=["--dim", "n=..999"])


def codes(*shape):
    return random(*shape, dtype=np.uint8) * np.uint8(9)


def test_quantized_embeddings(onnx_case):
    tables = {"words": codes(7, 8), "places": codes(6, 8), "segments": codes(9, 8), "gamma": codes(8), "beta": codes(8)}
    scales = {f"scale{i}": np.array(0.01 * (i + 1), np.float32) for i in range(5)}
    zeros = {f"zero{i}": np.array(5 * i, np.uint8) for i in range(5)}
    graph = f"""g (int32[2, 5] ids, int32[2, 5] kinds, int32[2, 5] mask) => (y, lengths) {{
        y, lengths = com.microsoft.QEmbedLayerNormalization(ids, kinds, {", ".join([*tables, "mask", *scales, *zeros])})
    }}"""
    ids, kinds = (random(2, 5, dtype=np.int32, seed=seed) for seed in range(2))
    onnx_case(graph, **tables, **scales, **zeros).check([ids, kinds, np.tri(2, 5, 2, np.int32)])


@pytest.mark.parametrize("channels_last", [0, 1])
def test_quantized_convolution_in_either_layout(onnx_case, channels_last):
    graph = f"""g (uint8[1, 4, 5, 4] x) => (y) {{
        y = com.microsoft.QLinearConv<channels_last = {channels_last}>(x, scale, zero, w, scale, zero, scale, zero)
    }}"""
    case = onnx_case(graph, w=codes(3, 4, 2, 3), scale=np.array(1 / 128, np.float32), zero=np.array(20, np.uint8))
    case.check([codes(1, 4, 5, 4)])


def test_a_model_laid_out_for_one_cpu_says_so(onnx_case):
    case = onnx_case("g (float[1, 8, 2, 2] x) => (y) { y = com.microsoft.nchwc.ReorderInput(x) }")
    assert "before that optimisation" in case.refusal()
