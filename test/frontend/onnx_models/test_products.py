"""Products of floats, of codes and of block-quantised weights."""

import numpy as np
import pytest
from command import assert_close, build, random, run

ROWS = ("--dim", "n=..9")


def codes(*shape, dtype=np.uint8, seed=0):
    limits = np.iinfo(dtype)
    return np.random.default_rng([seed, *shape]).integers(limits.min, limits.max, shape, dtype, endpoint=True)


def scales(*shape):
    return np.abs(random(*shape)) / np.float32(50) + np.float32(0.01)


def test_matmul_and_gemm(onnx_case):
    graph = """g (float[n, 7] x, float[7] v, int64[n, 3] i) => (a, b, c, d, e) {
        a = MatMul(x, w)
        b = MatMul(x, v)
        c = Gemm<alpha = 0.5, beta = 2.0, transA = 1>(x, a, bias)
        d = MatMul(v, stack)
        e = MatMul(i, integers)
    }"""
    case = onnx_case(
        graph, w=random(7, 5), bias=random(5), stack=random(2, 7, 3), integers=random(3, 2, dtype=np.int64)
    )
    case.check(*([random(n, 7), random(7), random(n, 3, dtype=np.int64)] for n in (1, 9)), flags=ROWS)


def test_a_bias_cannot_widen_a_gemm(onnx_case):
    case = onnx_case("g (float[1, 3] x) => (y) { y = Gemm(x, w, c) }", w=random(3, 2), c=random(4, 2))
    assert "its bias" in case.refusal()


def test_fused_products(onnx_case):
    graph = """g (float[3, 2, 5] a, float[2, 7, 5] b, float[4, 5] x) => (y, z) {
        y = com.microsoft.FusedMatMul<alpha = 0.25, transB = 1, transBatchA = 1>(a, b)
        z = com.microsoft.FusedGemm<transB = 1, activation = "LeakyRelu", activation_alpha = 0.3>(x, w, c)
    }"""
    onnx_case(graph, w=random(6, 5), c=random(6)).check([random(3, 2, 5), random(2, 7, 5), random(4, 5)])


@pytest.mark.parametrize("rows", [1, 7])
def test_grouped_matmul(onnx_case, rows):
    weights, bias, x, groups = random(7, 5, 3), random(7, 3), random(rows, 5), random(rows, 2, dtype=np.int64)
    graph = f"g (float[{rows}, 5] x, int64[{rows}, 2] groups) => (y) {{ y = GroupedMatMul(x, w, groups, b) }}"
    artifact = build(onnx_case(graph, opset=29, w=weights, b=bias).path)
    assert_close(run(artifact, [x, groups]), [np.einsum("mk,mskn->msn", x, weights[groups]) + bias[groups]])


def test_einsum(onnx_case):
    equations = {"...ij,...jk": "xy", "bij,bjk,k->ib": "xyv", "ii->i": "s", "bij,k": "xv", "iji->j": "t", "Bc,cA": "ss"}
    nodes = [f'y{i} = Einsum<equation = "{e}">({", ".join(names)})' for i, (e, names) in enumerate(equations.items())]
    graph = f"""g (float[2, n, 3] x, float[1, 3, 5] y, float[5] v, float[n, n] s, float[n, 2, n] t)
        => ({", ".join(f"y{i}" for i in range(len(nodes)))}) {{ {" ".join(nodes)} }}"""
    artifact = build(onnx_case(graph).path, *ROWS)
    for n in (1, 7):
        arrays = {"x": random(2, n, 3), "y": random(1, 3, 5), "v": random(5), "s": random(n, n), "t": random(n, 2, n)}
        expected = [np.einsum(e, *(arrays[name] for name in names)) for e, names in equations.items()]
        assert_close(run(artifact, arrays.values()), expected)


@pytest.mark.parametrize(
    ("equation", "cause"),
    [
        ("ij,j", "2 terms for 1"),
        ("ijk", "does not fit"),
        ("i.j", "not letters"),
        ("ij->k", "no input"),
        ("ii", "2 and 3"),
    ],
)
def test_malformed_einsum(onnx_case, equation, cause):
    assert cause in onnx_case(f'g (float[2, 3] x) => (y) {{ y = Einsum<equation = "{equation}">(x) }}').refusal()


def test_integer_weights_stay_in_eight_bits(onnx_case):
    weights, column_zeros = codes(512, 256), codes(256)
    graph = "g (uint8[n, 512] x, uint8[n] row_zeros) => (y) { y = MatMulInteger(x, w, row_zeros, column_zeros) }"
    artifact = build(onnx_case(graph, w=weights, column_zeros=column_zeros).path, *ROWS)
    assert artifact.stat().st_size < 2 * weights.nbytes
    x, row_zeros = codes(7, 512), codes(7)
    expected = (x.astype(np.int32) - row_zeros[:, None]) @ (weights.astype(np.int32) - column_zeros)
    assert_close(run(artifact, [x, row_zeros]), [expected])


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_a_zero_point_that_comes_at_run_time_leaves_the_input_in_bytes(onnx_case, dtype):
    weights, zero = codes(67, 35).astype(dtype), np.array(5, dtype)
    model = onnx_case("g (uint8[n, 67] x, uint8 z) => (y) { y = MatMulInteger(x, w, z, wz) }", w=weights, wz=zero).path
    record = build(model, *ROWS, "--target", "x86_64-linux-gnu", "--cpu", "znver4").with_suffix(".record.json")
    assert "DeferZeroPoint" in record.read_text()
    artifact, x = build(model, *ROWS), codes(7, 67)
    for z in (0, 131, 255):
        expected = (x.astype(np.int32) - z) @ (weights.astype(np.int32) - zero)
        assert_close(run(artifact, [x, np.array(z, np.uint8)]), [expected])


def test_quantized_products(onnx_case):
    graph = """g (uint8[n, 17] a, float[2, n, 17] x) => (linear, gemm, real_gemm, real, dynamic) {
        linear = QLinearMatMul(a, s, z, w, ws, wz, ys, z)
        gemm = com.microsoft.QGemm<alpha = 0.5>(a, s, z, w, ws, wz, c, ys, z)
        real_gemm = com.microsoft.QGemm(a, s, z, w, ws, wz, c)
        real = com.microsoft.MatMulIntegerToFloat(a, w, s, ws, z, wz, bias)
        dynamic = com.microsoft.DynamicQuantizeMatMul(x, w, ws, wz, bias)
    }"""
    parameters = {"s": np.array(0.02, np.float32), "z": np.array(121, np.uint8), "ys": np.array(0.3, np.float32)}
    weights = {"w": codes(17, 5), "ws": scales(5), "wz": codes(5), "c": random(5, dtype=np.int32), "bias": random(5)}
    onnx_case(graph, **parameters, **weights).check(*([codes(n, 17), random(2, n, 17)] for n in (1, 7)), flags=ROWS)


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_matmul_n_bits(onnx_case, bits):
    attributes = f"<K = 40, N = 5, bits = {bits}, block_size = 16>"
    graph = f"""g (float[n, 40] x) => (symmetric, offset) {{
        symmetric = com.microsoft.MatMulNBits{attributes}(x, w, s)
        offset = com.microsoft.MatMulNBits{attributes}(x, w, s, z, "", b)
    }}"""
    case = onnx_case(graph, w=codes(5, 3, 2 * bits), s=scales(5, 3), z=codes(5, (3 * bits + 7) // 8), b=random(5))
    case.check([random(7, 40)], flags=ROWS)


def test_matmul_n_bits_with_shuffled_blocks(onnx_case):
    graph = """g (float[3, 32] x) => (y) {
        y = com.microsoft.MatMulNBits<K = 32, N = 5, bits = 4, block_size = 16>(x, w, s, "", blocks)
    }"""
    case = onnx_case(graph, w=codes(5, 2, 8), s=scales(5, 2), blocks=np.arange(32, dtype=np.int32) % 2)
    case.check([random(3, 32)])


@pytest.mark.parametrize("bits", [4, 8])
def test_gather_block_quantized(onnx_case, bits):
    attributes = f"<bits = {bits}, block_size = 16>"
    graph = f"""g (int64[2, n] i) => (symmetric, offset) {{
        symmetric = com.microsoft.GatherBlockQuantized{attributes}(table, i, s)
        offset = com.microsoft.GatherBlockQuantized{attributes}(table, i, s, z)
    }}"""
    case = onnx_case(graph, table=codes(7, 8 * bits), s=scales(7, 4), z=codes(7, bits // 2))
    case.check([random(2, 5, dtype=np.int64) - 3], flags=ROWS)


@pytest.mark.parametrize("dtype", ["int4", "uint4"])
def test_gather_of_four_bit_types(onnx_case, dtype):
    import ml_dtypes

    graph = """g (int64[3] i) => (rows, columns) {
        rows = com.microsoft.GatherBlockQuantized<block_size = 16>(table, i, s, z)
        columns = com.microsoft.GatherBlockQuantized<block_size = 16, gather_axis = 1>(table, i, s)
    }"""
    table, zeros = (codes(7, width).astype(getattr(ml_dtypes, dtype)) for width in (40, 3))
    onnx_case(graph, table=table, s=scales(7, 3), z=zeros).check([np.array([1, -2, 5])])


@pytest.mark.parametrize("operator", ["Gemm", "com.microsoft.FusedMatMul"])
def test_alpha_brings_a_product_of_halves_back_into_range(onnx_case, operator):
    case = onnx_case(f"g (float16[2, 2] x) => (y) {{ y = {operator}<alpha = 0.125>(x, x) }}")
    assert_close(run(build(case.path), [np.full((2, 2), 256, "f2")]), [np.full((2, 2), 16384, "f2")], 0)


GGUF_BLOCKS = {"q4_0": 18, "q4_1": 20, "q5_0": 22, "q5_1": 24, "q8_0": 34, "q8_1": 36}
GGUF_BLOCKS |= {"q2_k": 84, "q3_k": 110, "q4_k": 144, "q5_k": 176, "q6_k": 210, "q8_k": 292}


@pytest.mark.parametrize("name", GGUF_BLOCKS)
def test_gguf_blocks_match_the_reference(onnx_case, name):
    from onnx.reference import ReferenceEvaluator

    width = 512 if name.endswith("k") else 64
    data = np.random.default_rng(0).integers(0, 256, 14 * GGUF_BLOCKS[name], np.uint8)
    node = f'y = DequantizePacked<format = "gguf:{name}", shape = [7, {width}]>(x)'
    case = onnx_case(f"g (uint8[{data.size}] x) => (y) {{ {node} }}", opset=29)
    with np.errstate(all="ignore"):
        [expected] = ReferenceEvaluator(str(case.path)).run(None, {"x": data})
    np.testing.assert_allclose(run(build(case.path), [data])[0], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('format = "gguf:iq1_s", shape = [256]', "does not decode"),
        ('format = "gguf:q4_0", shape = [2, 16]', "whole blocks"),
        ('format = "gguf:q4_0", shape = [64]', "sizes"),
    ],
)
def test_gguf_blocks_must_fit(onnx_case, attributes, message):
    assert message in onnx_case(f"g (uint8[18] x) => (y) {{ y = DequantizePacked<{attributes}>(x) }}", 29).refusal()
