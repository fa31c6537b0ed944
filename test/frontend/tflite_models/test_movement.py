import numpy as np
from tflite_writer import BOOL, F32, I32, I64, RELU, Type, coded, options


def test_shapes_and_joins(model, graph, mode):
    x, y = graph.input(coded(mode), 2, 1, 6, 5), graph.input(coded(mode), 2, 1, 6, 5)
    graph.add("RESHAPE", [x, [3, -1]])
    graph.add("RESHAPE", [x], options("Reshape", new_shape=[-1, 4]))
    graph.add("SQUEEZE", [x], options("Squeeze"))
    graph.add("SQUEEZE", [x], options("Squeeze", squeeze_dims=[-3]))
    graph.add("EXPAND_DIMS", [x, -1])
    graph.add("TRANSPOSE", [x, [3, 0, -2, 1]])
    graph.add("SHAPE", [x], options("Shape", out_type=4), to=I64)
    graph.add("RANK", [x], to=I32)
    graph.add("BROADCAST_TO", [x, [3, 2, 4, 6, 5]])
    graph.add("TILE", [x, [1, 3, 2, 1]])
    graph.add("CONCATENATION", [x, y, x], options("Concatenation", axis=-2))
    graph.add("PACK", [x, y], options("Pack", values_count=2, axis=-1))
    graph.add("UNPACK", [x], options("Unpack", num=5, axis=-1), to=[x.type] * 5)
    graph.add("SPLIT", [2, x], options("Split", num_splits=3), to=[x.type] * 3)
    graph.add("SPLIT_V", [x, [1, -1, 2], -1], options("SplitV", num_splits=3), to=[x.type] * 3)
    graph.add("REVERSE_V2", [x, [2]])
    if mode == "uint8":
        graph.add("CONCATENATION", [x, graph.input(coded(mode, 3, 9), 2, 1, 6, 5)], options("Concatenation"), steps=1)
    model.check()


def test_padding_and_blocks(model, graph, mode):
    x, margins = graph.input(coded(mode), 4, 4, 6, 8), [[0, 0], [1, 2], [3, 0], [0, 1]]
    graph.add("PAD", [x, margins])
    graph.add("PADV2", [x, margins, graph.constant(x.type, 1)])
    for mirror in (0, 1):
        graph.add("MIRROR_PAD", [x, margins], options("MirrorPad", mode=mirror))
    graph.add("SPACE_TO_BATCH_ND", [x, [3, 2], [[1, 1], [0, 2]]])
    graph.add("BATCH_TO_SPACE_ND", [x, [2, 2], [[1, 0], [2, 1]]])
    graph.add("SPACE_TO_BATCH_ND", [graph.input(x.type, 2, 5, 3), [2], [[1, 0]]])
    if mode != "int16":
        graph.add("DEPTH_TO_SPACE", [x], options("DepthToSpace", block_size=2))
        graph.add("SPACE_TO_DEPTH", [x], options("SpaceToDepth", block_size=2))
    model.check()


def test_moved_codes_are_not_rescaled(model, graph):
    x, other = graph.input(coded("int8"), 1, 4, 6, 3), coded("int8", 7, 20)
    graph.add("MAXIMUM", [x, graph.input(other, 3)], to=other)
    graph.add("PAD", [x, [[0, 0], [1, 2], [3, 0], [0, 1]]], to=other)
    graph.add("RESIZE_BILINEAR", [x, [7, 5]], options("ResizeBilinear"), to=other)
    window = options("Pool2D", stride_h=1, stride_w=2, filter_height=2, filter_width=3, fused_activation_function=RELU)
    graph.add("AVERAGE_POOL_2D", [x], window, to=other)
    model.check()


def test_slices(model, graph):
    x = graph.input(F32, 4, 5, 7)
    for begin, end, strides, masks in [
        ([1, -4, 6], [9, -1, -9], [2, 1, -3], {}),
        ([1, 1, 1], [3, 3, 3], [1, -1, 1], {"begin_mask": 3, "end_mask": 6}),
        ([-1, 2, 0], [0, 3, 4], [1, 1, 1], {"shrink_axis_mask": 3}),
        ([0, 0, 2], [0, 0, 5], [1, 1, 2], {"ellipsis_mask": 1, "new_axis_mask": 2}),
        ([1, 1, 2], [2, 3, 4], [1, 1, 1], {"offset": True}),
        ([-2, 3, 5], [2, 2, -3], [1, 1, -1], {"offset": True, "begin_mask": 2}),
        ([1], [3], [1], {}),
        ([3, 0, 0], [1, 5, 7], [1, 1, 1], {}),
    ]:
        graph.add("STRIDED_SLICE", [x, begin, end, strides], options("StridedSlice", **masks))
    graph.add("SLICE", [x, [1, 0, 2], [2, -1, -1]])
    model.check()


def test_slices_at_positions_in_the_data(model, graph):
    x, at = graph.input(F32, 6, 5), graph.input(I32, data=2)
    begin = graph.add("PACK", [at, 1], options("Pack", values_count=2))
    graph.add("SLICE", [x, begin, [2, 3]])
    graph.add("SLICE", [x, begin, [-1, -1]])
    graph.add("SLICE", [x, [1, 0], begin])
    graph.add("STRIDED_SLICE", [x, begin, [0, 4], [1, 2]], options("StridedSlice", shrink_axis_mask=1))
    graph.add("STRIDED_SLICE", [x, [-1, 0], begin, [-2, 1]], options("StridedSlice"))
    graph.add("STRIDED_SLICE", [x, graph.add("NEG", [begin]), [2, 1], [1, 1]], options("StridedSlice", offset=True))
    graph.add("DYNAMIC_UPDATE_SLICE", [x, graph.input(F32, 3, 2), begin])
    graph.add("TOPK_V2", [x, at], to=[F32, I32])
    model.check(graph.feed, [graph.feed[0], np.array(4, np.int32), graph.feed[2]])


def test_gathering(model, graph, mode):
    x, indices = graph.input(coded(mode), 2, 5, 3), graph.input(I32, data=[[1, 0], [1, 1]])
    graph.add("GATHER", [x, indices], options("Gather", axis=-2))
    graph.add("GATHER", [x, indices], options("Gather", axis=2, batch_dims=-1))
    graph.add("GATHER_ND", [x, indices])
    model.check()


def test_scattering_and_filling(model, graph):
    x, ids = graph.input(F32, 5, 3), graph.input(I32, data=[0, 0, 1, 2, 2])
    graph.add("SEGMENT_SUM", [x, ids])
    graph.add("SEGMENT_SUM", [x, [0, 1, 1, 1, 1]])
    for name in ("SUM", "PROD", "MAX", "MIN"):
        for data in (x, graph.input(I32, 5)):
            graph.add(f"UNSORTED_SEGMENT_{name}", [data, graph.input(I32, data=[3, -1, 0, 3, 1]), 4])
    graph.add("SCATTER_ND", [graph.input(I32, data=[[1], [4], [1], [0], [6]]), x, [7, 3]], to=F32)
    scalar, other = graph.input(F32), graph.constant(F32)
    places = graph.input(I32, data=[[0, 1], [2, 3]])
    graph.add("SPARSE_TO_DENSE", [places, [3, 4], graph.input(F32, 2), scalar], options("SparseToDense"), to=F32)
    graph.add("ONE_HOT", [graph.input(I32, data=[0, -1, 3, 7]), 4, scalar, other], options("OneHot", axis=0), to=F32)
    graph.add("EMBEDDING_LOOKUP", [ids, x], to=F32)
    graph.add("FILL", [[2, 3], scalar], to=F32)
    graph.add("RANGE", [9, -2, -3], to=I32)
    graph.add("RANGE", [graph.constant(F32, data=each) for each in (0.5, 2.1, 0.25)])
    graph.add("BROADCAST_ARGS", [[3, 1, 5], [4, 1]], to=I32)
    graph.add("MATRIX_DIAG", [x])
    graph.add("MATRIX_SET_DIAG", [x, graph.input(F32, 3)])
    graph.add("REVERSE_SEQUENCE", [x, [2, 5, 0]], options("ReverseSequence", seq_dim=0, batch_dim=1))
    model.check()


def test_searches(model, graph):
    graph.add("WHERE", [graph.input(BOOL, 4, 5)], to=I64)
    graph.add("UNIQUE", [graph.input(I32, 19)], options("Unique"), to=[I32, I32])
    corners = graph.values(F32, (17, 2)) / 2
    boxes, scores = graph.input(F32, data=np.hstack([corners, corners + 1])), graph.input(F32, 17)
    limits = [graph.constant(F32, data=each) for each in (0.3, 0.1, 0.5)]
    graph.add("NON_MAX_SUPPRESSION_V4", [boxes, scores, 12, *limits[:2]], to=[I32, I32])
    graph.add("NON_MAX_SUPPRESSION_V5", [boxes, scores, 12, *limits], to=[I32, F32, I32])
    model.check()


def test_fourier_transforms(model, graph):
    for shape, lengths in [((3, 1, 25), [1, 32]), ((2, 5, 9), [4, 8])]:
        spectrum = graph.add("RFFT2D", [graph.input(F32, *shape), lengths], to=Type("complex64"))
        for name in ("REAL", "IMAG", "COMPLEX_ABS"):
            graph.add(name, [graph.add("RESHAPE", [spectrum, [shape[0], -1]])], to=F32)
    model.check()
