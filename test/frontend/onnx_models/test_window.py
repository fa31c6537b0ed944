"""Convolutions, pools, resizing and sampling, in the forms that ONNX's own suite leaves out."""

import numpy as np
import pytest
from command import assert_close, build, random, run

OPEN = ("--dim", "h=3..20", "--dim", "w=3..20")


def images(channels, dtype=np.float32):
    return [[random(2, channels, h, w, dtype=dtype)] for h, w in [(3, 20), (7, 8), (12, 5)]]


def graph(outputs, body, inputs="float[2, 4, h, w] x"):
    return f"g ({inputs}) => ({outputs}) {{ {body} }}"


def test_convolutions_under_open_dimensions(onnx_case):
    body = """a = Conv<auto_pad = "SAME_LOWER", strides = [2, 3], group = 2>(x, grouped, bias)
              b = Conv<auto_pad = "SAME_UPPER", strides = [3, 2], group = 4>(x, depthwise)
              c = ConvTranspose<strides = [2, 3], pads = [1, 0, 0, 2], output_padding = [1, 0], group = 2>(x, up, bias)
              d = ConvTranspose<auto_pad = "SAME_LOWER", strides = [2, 2], dilations = [1, 2]>(x, up)"""
    weights = {"grouped": random(6, 2, 3, 2), "depthwise": random(8, 1, 2, 5), "up": random(4, 3, 3, 3)}
    onnx_case(graph("a, b, c, d", body), bias=random(6), **weights).check(*images(4), flags=OPEN)


def test_lines_and_volumes(onnx_case):
    body = """a = Conv<group = 4, dilations = [2], pads = [4, 0]>(x, line)
              b = ConvTranspose<group = 4, strides = [4], pads = [1, 1]>(x, line)
              c = Conv<group = 2, strides = [1, 2, 1], pads = [1, 0, 1, 0, 1, 1]>(v, cube)
              d, i = MaxPool<kernel_shape = [2, 2, 3], pads = [1, 0, 1, 0, 1, 1], storage_order = 1>(v)"""
    case = onnx_case(
        graph("a, b, c, d, i", body, "float[2, 4, n] x, float[2, 2, 3, 4, 5] v"),
        line=random(4, 1, 3),
        cube=random(4, 1, 2, 3, 2),
    )
    case.check(*([random(2, 4, n), random(2, 2, 3, 4, 5)] for n in (1, 17)), flags=("--dim", "n=1..17"))


def test_quantised_layers(onnx_case):
    body = """a = QLinearConv<pads = [1, 1, 1, 1], group = 2>(x, s, z, codes, scales, zeros, t, z, bias)
              b = com.microsoft.QLinearAveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x, s, z, t, z)
              c = com.microsoft.QLinearGlobalAveragePool<channels_last = 1>(x, t, z, s, z)"""
    onnx_case(
        graph("a, b, c", body, "uint8[2, 4, h, w] x"),
        s=np.float32(0.1371),
        t=np.float32(0.0293),
        z=np.uint8(3),
        codes=random(6, 2, 3, 3, dtype=np.int8) - 3,
        scales=np.abs(random(6)),
        zeros=np.zeros(6, np.int8),
        bias=random(6, dtype=np.int32),
    ).check(*images(4, np.uint8), flags=OPEN)


def test_fused_convolution(onnx_case):
    body = 'y = com.microsoft.FusedConv<activation = "HardSigmoid", activation_params = [0.2, 0.5]>(x, w, b, z)'
    case = onnx_case(graph("y", body, "float[1, 2, 4, 4] x, float[1, 3, 3, 3] z"), w=random(3, 2, 2, 2), b=random(3))
    case.check([random(1, 2, 4, 4), random(1, 3, 3, 3)])


def test_causal_convolution_keeps_its_history(onnx_case):
    body = 'y, present = CausalConvWithState<dilation = 2, activation = "silu">(x, w, "", past)'
    w, past = random(3, 1, 3), random(2, 3, 4)
    case = onnx_case(graph("y, present", body, "float[2, 3, n] x, float[2, 3, 4] past"), opset=29, w=w)
    artifact = build(case.path, "--dim", "n=1..9")
    for n in (1, 9):
        x = random(2, 3, n)
        whole = np.concatenate([past, x], 2)
        z = sum(w[:, :, tap] * whole[:, :, 2 * tap : 2 * tap + n] for tap in range(3))
        assert_close(run(artifact, [x, past]), [z / (1 + np.exp(-z)), whole[:, :, n:]])


def test_pools_under_open_dimensions(onnx_case):
    body = """a, i = MaxPool<kernel_shape = [3, 2], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1>(x)
              b = AveragePool<kernel_shape = [3, 3], strides = [2, 3], pads = [1, 0, 1, 1], ceil_mode = 1,
                              count_include_pad = 1>(x)
              c = AveragePool<kernel_shape = [3, 4], strides = [2, 3], auto_pad = "SAME_UPPER">(x)
              d = LpPool<kernel_shape = [2, 3], strides = [2, 2], p = 3, ceil_mode = 1>(x)
              e = GlobalLpPool(x)
              size = Shape(x)
              f = MaxUnpool<kernel_shape = [2, 2], strides = [2, 2]>(g, j, size)"""
    body = "g, j = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x) " + body
    onnx_case(graph("a, i, b, c, d, e, f", body)).check(*images(4), flags=OPEN)


@pytest.mark.parametrize(
    "attributes",
    [
        'mode = "nearest", coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"',
        'mode = "nearest"',
        'mode = "linear", coordinate_transformation_mode = "pytorch_half_pixel"',
        'mode = "linear", coordinate_transformation_mode = "align_corners"',
        'mode = "linear", antialias = 1, exclude_outside = 1',
        'mode = "cubic"',
    ],
)
def test_resize_under_open_dimensions(onnx_case, attributes):
    body = f"""a = Resize<{attributes}>(x, "", whole)
               b = Resize<{attributes}>(x, "", broken)
               c = Resize<{attributes}>(x, "", "", sizes)"""
    scales = {"whole": np.float32([1, 1, 2, 3]), "broken": np.float32([1, 1, 0.75, 1.5])}
    onnx_case(graph("a, b, c", body), sizes=np.int64([2, 4, 5, 9]), **scales).check(*images(4), flags=OPEN)


@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (7, 'Upsample<mode = "linear", scales = [1.0, 1.0, 2.0, 1.5]>(x)'),
        (9, "Upsample(x, up)"),
        (10, "Resize(x, mixed)"),
        (11, 'Resize<coordinate_transformation_mode = "tf_half_pixel_for_nn", nearest_mode = "floor">(x, none, mixed)'),
    ],
)
def test_old_ways_to_resize(onnx_case, opset, node):
    scales = {"up": np.float32([1, 2, 2.5, 3]), "mixed": np.float32([1, 1, 0.7, 1.3]), "none": np.float32([])}
    onnx_case(graph("y", f"y = {node}", "float[1, 2, 10, 7] x"), opset, **scales).check([random(1, 2, 10, 7)])


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_grid_far_outside_the_image(onnx_case, mode):
    body = f"""a = GridSample<mode = "{mode}">(x, grid)
               b = GridSample<mode = "{mode}", padding_mode = "reflection">(x, grid)
               c = GridSample<mode = "{mode}", padding_mode = "reflection", align_corners = 1>(x, grid)"""
    case = onnx_case(graph("a, b, c", body, "float[2, 4, h, w] x, float[2, 5, 3, 2] grid"))
    case.check(*([*image, 2 * random(2, 5, 3, 2)] for image in images(4)), flags=OPEN)


def test_regions_of_many_sizes(onnx_case):
    body = """a = RoiAlign<output_height = 2, output_width = 3, spatial_scale = 0.5>(x, boxes, batches)
              b = RoiAlign<mode = "max", sampling_ratio = 2>(x, boxes, batches)
              c = MaxRoiPool<pooled_shape = [2, 3], spatial_scale = 0.5>(x, both)"""
    inputs = "float[2, 3, 9, 11] x, float[n, 4] boxes, int64[n] batches, float[n, 5] both"
    both = np.float32([[1, 0, 0, 21, 17], [0, 3, 5, 4.2, 5], [1, -9, 6, 40, 31], [0, 30, 30, 33, 32]])
    calls = [[random(2, 3, 9, 11), rows[:, 1:], rows[:, 0].astype(np.int64), rows] for rows in (both, both[:1])]
    onnx_case(graph("a, b, c", body, inputs), opset=16).check(*calls, flags=("--dim", "n=0..4"))


def test_deformable_convolution_with_whole_offsets_is_a_shifted_one(onnx_case):
    inputs = "float[2, 4, 6, 7] x, float[2, 24, 3, 5] offsets"
    x, w = random(2, 4, 6, 7), random(6, 2, 3, 2)
    steps = "group = 2, strides = [2, 1], dilations = [1, 2]"
    plain = onnx_case(graph("y", f"y = Conv<{steps}, pads = [0, 0, 2, 0]>(x, w)", "float[2, 4, 6, 7] x"), w=w)
    expected = plain.expected([x])
    body = f"y = DeformConv<{steps}, pads = [1, 0, 1, 0], offset_group = 2>(x, w, offsets)"
    offsets = np.zeros((2, 24, 3, 5), np.float32)
    offsets[:, ::2] = 1
    assert_close(run(build(onnx_case(graph("y", body, inputs), w=w).path), [x, offsets]), expected)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("Conv<strides = [1]>(x, w)", "strides must be 2 integers"),
        ("Conv<group = 2>(x, w)", "not 2 groups of 4"),
        ("Conv<kernel_shape = [3, 3]>(x, w)", "kernel_shape is [3, 3]"),
        ('Conv<auto_pad = "SAME">(x, w)', "not a kind of auto_pad"),
        ("ConvTranspose<group = 0>(x, w)", "do not make 0 groups"),
        ("MaxPool<kernel_shape = [2, 0]>(x)", "kernel_shape must be 2 integers of at least 1"),
        ("AveragePool<kernel_shape = [9, 2]>(x)", "fits the padded image"),
        ('Resize(x, "", scales)', "cannot scale an axis by 0"),
        ("Resize(x)", "either scales or sizes"),
        ("GridSample(x, scales)", "does not fit its input"),
    ],
)
def test_refusals(onnx_case, node, message):
    case = onnx_case(graph("y", f"y = {node}", "float[1, 4, 5, 5] x"), w=random(4, 4, 2, 2), scales=np.zeros(4, "f"))
    assert message in case.refusal()
