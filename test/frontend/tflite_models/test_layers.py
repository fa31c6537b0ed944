import numpy as np
import pytest
from tflite_writer import BOOL, F32, I32, I64, RELU, RELU6, SAME, VALID, Type, coded, options, per_channel, table


def parameters(graph, x, shape, axis=0, channels=True, name="int8"):
    """Weights and a bias that go with an input."""
    count = shape[axis]
    if x.type == F32:
        return graph.constant(F32, *shape), graph.constant(F32, count)
    kind = Type("uint8", 0.004, 117) if x.type.name == "uint8" else Type(name, 0.004 if name == "int8" else 0.07)
    if channels and x.type.name != "uint8":
        kind = per_channel(kind, count, axis)
    bias = Type("int64" if x.type.name == "int16" else "int32", kind.scale * x.type.scale)
    return graph.constant(kind, *shape), graph.constant(bias, data=graph.values(I32, count) * 900)


def sliding(kind, padding, down, across, **fields):
    return options(kind, padding=padding, stride_h=down, stride_w=across, **fields)


def test_convolutions(model, graph, mode):
    x, y = graph.input(coded(mode, 1), 2, 9, 8, 6), coded(mode, 3, 11)
    dilated = {"dilation_h_factor": 2, "dilation_w_factor": 3, "fused_activation_function": RELU6}
    for padding, down, across, more in [(SAME, 2, 1, {}), (VALID, 1, 3, {}), (SAME, 1, 1, dilated)]:
        weights = parameters(graph, x, (5, 3, 2, 6), channels=padding == SAME)
        graph.add("CONV_2D", [x, *weights], sliding("Conv2D", padding, down, across, **more), to=y)
        settings = sliding("DepthwiseConv2D", padding, down, across, depth_multiplier=across, **more)
        graph.add("DEPTHWISE_CONV_2D", [x, *parameters(graph, x, (1, 3, 2, 6 * across), 3)], settings, to=y)
    graph.add("CONV_2D", [x, *parameters(graph, x, (4, 3, 3, 3))], sliding("Conv2D", SAME, 2, 2), to=y)
    for padding, size in [(SAME, [2, 18, 15, 5]), (VALID, [2, 20, 17, 5])]:
        weights, bias = parameters(graph, x, (5, 4, 3, 6))
        settings = sliding("TransposeConv", padding, 2, 2, fused_activation_function=RELU * padding)
        graph.add("TRANSPOSE_CONV", [size, weights, x, bias], settings, to=y)
    if mode == "int8":
        graph.add("CONV_2D", [x, *parameters(graph, x, (5, 3, 3, 6), name="int4")], sliding("Conv2D", SAME, 1, 1), to=y)
    model.check()


def test_convolutions_in_three_dimensions(model, graph):
    x = graph.input(F32, 2, 4, 5, 6, 3)
    settings = sliding("Conv3D", SAME, 2, 3, stride_d=1, dilation_d_factor=2, fused_activation_function=RELU)
    graph.add("CONV_3D", [x, *parameters(graph, x, (2, 3, 2, 3, 5), 4)], settings)
    weights, bias = parameters(graph, x, (2, 3, 4, 5, 3), 3)
    settings = sliding("Conv3D", SAME, 1, 3, stride_d=2)
    graph.add("CONV_3D_TRANSPOSE", [[2, 8, 5, 17, 5], weights, x, bias], settings, to=F32)
    model.check()


def test_matrix_products(model, graph, mode):
    x, y = graph.input(coded(mode, 1), 2, 7, 34), coded(mode, 3, 11)
    # LiteRT now scales a fully connected layer's sums in floats. mlnc keeps to the fixed point of earlier releases.
    for channels in (False, True):
        weights, bias = parameters(graph, x, (19, 34), channels=channels)
        settings = options("FullyConnected", fused_activation_function=RELU, keep_num_dims=True)
        graph.add("FULLY_CONNECTED", [x, weights, bias], settings, to=y, steps=1)
        graph.add("FULLY_CONNECTED", [x, weights, None], options("FullyConnected"), to=y, steps=1)
    graph.add("FULLY_CONNECTED", [x, *parameters(graph, x, (3, 17))], options("FullyConnected"), to=y, steps=1)
    if mode != "uint8":
        for left, right, shape in [(False, False, (34, 5)), (False, True, (2, 5, 34)), (True, False, (3, 1, 7, 5))]:
            other = graph.input(coded(mode, 0.5, 9), *shape)
            graph.add("BATCH_MATMUL", [x, other], options("BatchMatMul", adj_x=left, adj_y=right), to=y)
    if mode == "int8":
        graph.add("BATCH_MATMUL", [x, graph.input(x.type, 34, 5)], options("BatchMatMul"), to=I32)
    model.check()


def test_hybrid_layers(model, graph):
    codes = Type("int8", 0.01)
    rows = graph.values(F32, (2, 4, 34))
    rows[0, 1], rows[1, 2] = 0, np.abs(rows[1, 2])
    x, image, bias = graph.input(F32, data=rows), graph.input(F32, 2, 7, 6, 4), graph.constant(F32, 8)
    for asymmetric in (False, True):
        for kind in (codes, per_channel(codes, 8), per_channel(Type("int4", 0.2), 8)):
            settings = options("FullyConnected", fused_activation_function=RELU, asymmetric_quantize_inputs=asymmetric)
            graph.add("FULLY_CONNECTED", [x, graph.constant(kind, 8, 34), bias], settings)
        signed = graph.constant(Type("uint8", 0.01), data=graph.values(codes, (8, 34)).view(np.uint8))
        graph.add("FULLY_CONNECTED", [x, signed, bias], settings)
        for adjoint, shape in [(False, (34, 5)), (True, (2, 4, 5))]:
            settings = options("BatchMatMul", adj_x=adjoint, asymmetric_quantize_inputs=asymmetric)
            graph.add("BATCH_MATMUL", [x, graph.constant(codes, *shape)], settings)
    for kind in (codes, per_channel(codes, 8)):
        graph.add("CONV_2D", [image, graph.constant(kind, 8, 3, 3, 4), bias], sliding("Conv2D", SAME, 2, 1))
        graph.add("EMBEDDING_LOOKUP", [graph.input(I32, data=[7, 0, 3]), graph.constant(kind, 8, 5)], to=F32)
    weights = graph.constant(per_channel(codes, 8, 3), 1, 3, 3, 8)
    graph.add("DEPTHWISE_CONV_2D", [image, weights, bias], sliding("DepthwiseConv2D", SAME, 1, 1, depth_multiplier=2))
    weights = graph.constant(per_channel(codes, 8), 8, 3, 3, 4)
    graph.add("TRANSPOSE_CONV", [[2, 14, 12, 8], weights, image, bias], sliding("TransposeConv", SAME, 2, 2), to=F32)
    model.check()


def test_blockwise_weights(model, graph):
    codes, scales = graph.values(Type("int4"), (3, 64)), np.abs(graph.values(Type("float16"), (3, 2)))
    weights = graph.constant(Type("int4"), data=codes)
    blocks = table("BlockwiseQuantization", scales=graph.constant(Type("float16"), data=scales).index)
    blocks.zeroPoints, blocks.blockSize = -1, 32
    graph.table.tensors[weights.index].quantization = table("QuantizationParameters", details_type=2, details=blocks)
    graph.add("FULLY_CONNECTED", [graph.input(F32, 2, 64), weights, None], options("FullyConnected"))
    model.check_against(graph.feed[0] @ (codes * np.repeat(scales, 32, axis=1).astype(np.float32)).T)


def test_sparse_weights(model, graph):
    def integers(kind, values):
        return table(kind + "Vector", values=values)

    compressed = table("DimensionMetadata", format=1, array_segments_type=1, array_indices_type=3)
    compressed.arraySegments, compressed.arrayIndices = integers("Int32", [0, 2, 2, 3]), integers("Uint8", [0, 1, 1])
    levels = [table("DimensionMetadata", dense_size=3), compressed, table("DimensionMetadata", dense_size=4)]
    sparsity = table("SparsityParameters", traversal_order=[0, 1, 2], block_map=[1], dim_metadata=levels)
    for kind in (F32, Type("int8", 0.1)):
        graph.add("DENSIFY", [graph.constant(kind, 3, 8, data=graph.values(kind, 12), sparsity=sparsity)])
    weights = graph.constant(F32, 3, 8, data=graph.values(F32, 12), sparsity=sparsity)
    graph.add("FULLY_CONNECTED", [graph.input(F32, 2, 8), weights, None], options("FullyConnected"))
    model.check()


def test_pools_and_resizing(model, graph, mode):
    x = graph.input(coded(mode, 9), 2, 9, 8, 5)
    for name in ["AVERAGE_POOL_2D", "MAX_POOL_2D"] + ["L2_POOL_2D"] * (mode == "float32"):
        for padding, activation in [(SAME, 0), (VALID, RELU6)]:
            window = {"filter_height": 3, "filter_width": 2, "fused_activation_function": activation}
            graph.add(name, [x], sliding("Pool2D", padding, 2, 3, **window))
    for corners, centers, size in [(False, False, [18, 5]), (True, False, [13, 15]), (False, True, [7, 211])]:
        place = {"align_corners": corners, "half_pixel_centers": centers}
        graph.add("RESIZE_BILINEAR", [x, size], options("ResizeBilinear", **place), steps=mode == "uint8")
        graph.add("RESIZE_NEAREST_NEIGHBOR", [x, size], options("ResizeNearestNeighbor", **place))
    model.check()


def test_reductions(model, graph, mode):
    x = graph.input(coded(mode), 3, 7, 5, 17)
    for axes, keep in [([1, 2], True), ([-1, 3], False), ([0, 1, 2, 3], False)]:
        graph.add("MEAN", [x, axes], options("Reducer", keep_dims=keep), to=coded(mode, 1.5, 9))
        graph.add("SUM", [x, axes], options("Reducer", keep_dims=keep), to=coded(mode, 50, 9))
        graph.add("REDUCE_MAX", [x, axes], options("Reducer", keep_dims=keep))
        graph.add("REDUCE_MIN", [x, axes], options("Reducer", keep_dims=keep))
    if mode in ("float32", "int8"):
        graph.add("REDUCE_PROD", [x, 0], options("Reducer"), to=coded(mode, 30))
        graph.add("REDUCE_PROD", [x, [0, 2]], options("Reducer", keep_dims=True), to=coded(mode, 900))
    if mode != "int16":
        graph.add("ARG_MAX", [x, 1], options("ArgMax", output_type=2), to=I32)
        graph.add("ARG_MIN", [x, [-1]], options("ArgMin", output_type=4), to=I64)
    graph.add("TOPK_V2", [x, 4], to=[x.type, I32])
    if mode == "float32":
        graph.add("CUMSUM", [x, 1], options("Cumsum", exclusive=True, reverse=True))
        graph.add("MEAN", [graph.input(I32, 3, 5), [1]], options("Reducer"))
        for name in ("REDUCE_ANY", "REDUCE_ALL"):
            graph.add(name, [graph.input(BOOL, 9, 2), [1]], options("Reducer"))
    model.check()


def test_normalizations(model, graph, mode):
    unit = {"int8": Type(mode, 1 / 256, -128), "uint8": Type(mode, 1 / 256), "int16": Type(mode, 1 / 32768)}
    for shape, reach, beta in [((31, 7), 6, 1.0), ((2, 3, 301), 17, 0.7)]:
        x = graph.input(coded(mode, reach), *shape)
        graph.add("SOFTMAX", [x], options("Softmax", beta=beta), to=unit.get(mode), steps=1)
        if mode != "int16":
            logarithms = {"int8": Type(mode, 1 / 16, 127), "uint8": Type(mode, 1 / 16, 255)}
            graph.add("LOG_SOFTMAX", [x], to=logarithms.get(mode), steps=1)
            graph.add("L2_NORMALIZATION", [x], options("L2Norm"), to=coded(mode, 127 / 128, 0), steps=1)
    model.check()


def test_local_response(model, graph):
    """Against TensorFlow's definition: the reference kernel's window, unlike the default one's, is a channel short."""
    settings = options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.3, beta=0.7)
    graph.add("LOCAL_RESPONSE_NORMALIZATION", [graph.input(F32, 1, 2, 3, 7)], settings)
    (x,) = graph.feed
    sums = np.stack([(x[..., max(channel - 2, 0) : channel + 3] ** 2).sum(-1) for channel in range(7)], -1)
    model.check_against(x / (1.5 + 0.3 * sums) ** 0.7)


@pytest.mark.parametrize("mode", ["float32", "int8"])
def test_open_extents(model, graph, mode):
    x = graph.input(coded(mode, 1), 1, 6, 5, 3, name="image", shape_signature=[-1, -1, 5, 3])
    y = graph.add("CONV_2D", [x, *parameters(graph, x, (4, 3, 3, 3))], sliding("Conv2D", SAME, 2, 2))
    batch = graph.add("STRIDED_SLICE", [graph.add("SHAPE", [y], options("Shape", out_type=2), to=I32), [0], [1], [1]])
    graph.add("RESHAPE", [y, graph.add("CONCATENATION", [batch, [-1]], options("Concatenation"))])
    graph.add("MEAN", [y, [1, 2]], options("Reducer"), steps=1)
    model.check()
    feeds = [[graph.values(x.type, shape)] for shape in [(3, 9, 5, 3), (1, 4, 5, 3)]]
    model.check(*feeds, flags=["--shape", "image=NxHx5x3", "--dim", "N=..3", "--dim", "H=..9"])
