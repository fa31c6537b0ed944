"""Attention with bounded batch, sequence and past."""

import numpy as np
import pytest
from command import assert_close, build, mlnc, random, run

NO_PAST = ("--dim", "b=..3", "--dim", "s=..9")
BOUNDS = (*NO_PAST, "--dim", "p=0..9")
SIZES = [(2, 5, 0), (1, 1, 7), (3, 2, 3)]


def padding(batch, length):
    """Sample i ends i positions early, but keeps one."""
    return (np.arange(length) < np.maximum(length - np.arange(batch), 1)[:, None]).astype(np.int32)


def projections(batch, length, *widths):
    return [random(batch, length, width, seed=seed) for seed, width in enumerate(widths)]


def pasts(*shape):
    return [random(*shape, seed=seed) for seed in range(2)]


def reference(case, inputs):
    """For what is newer than ONNX Runtime may be."""
    from onnx.reference import ReferenceEvaluator

    evaluator = ReferenceEvaluator(str(case.path))
    return evaluator.run(None, dict(zip(evaluator.input_names, inputs, strict=True)))


def test_grouped_causal_attention_with_a_past(onnx_case):
    case = onnx_case(
        """g (float[b, s, 32] q, float[b, s, 16] k, float[b, s, 6] v, float[b, 2, p, 8] pk, float[b, 2, p, 3] pv)
            => (y, keys, values, scores) {
            y, keys, values, scores = Attention<q_num_heads = 4, kv_num_heads = 2, is_causal = 1, softcap = 2.0,
                                                qk_matmul_output_mode = 3>(q, k, v, "", pk, pv)
        }""",
        opset=23,
    )
    artifact = build(case.path, *BOUNDS)
    for b, s, p in SIZES:
        inputs = [*projections(b, s, 32, 16, 6), random(b, 2, p, 8), random(b, 2, p, 3)]
        assert_close(run(artifact, inputs), reference(case, inputs))


def test_stages_of_scores(onnx_case):
    def case(opset, attributes):
        node = f'y, "", "", scores = Attention<{attributes}>(x, x, x, mask)'
        return onnx_case(f"g (float[1, 2, 3, 4] x, float[3, 3] mask) => (y, scores) {{ {node} }}", opset=opset)

    x, mask = random(1, 2, 3, 4), random(3, 3)
    scaled = x @ x.swapaxes(2, 3) / 2
    for mode, expected in enumerate([scaled, np.tanh(scaled), np.tanh(scaled) + mask]):
        artifact = build(case(25, f"softcap = 1.0, qk_matmul_output_mode = {mode}").path)
        assert_close(run(artifact, [x, mask])[1:], [expected])

    assert "releases of ONNX differ" in case(23, "softcap = 1.0, qk_matmul_output_mode = 2").refusal()
    older = case(23, "qk_matmul_output_mode = 1").path
    assert "include its mask" in mlnc("build", older, "-o", older.parent).stderr
    assert_close(run(older.with_suffix(".mln"), [x, mask])[1:], [scaled + mask])


def test_windows_over_a_padded_cache(onnx_case):
    case = onnx_case(
        """g (float[b, 4, s, 8] q, float[b, 2, 7, 8] k, bool[4, s, 6] mask, int64[b] lengths) => (causal, around) {
            causal = Attention<is_causal = 1, left_window_size = 2>(q, k, k, mask, "", "", lengths)
            around = Attention<left_window_size = 1, right_window_size = 2>(q, k, k)
        }""",
        opset=25,
    )
    inputs = [random(3, 4, 3, 8), random(3, 2, 7, 8), random(4, 3, 6) > -1, np.array([6, 2, 4])]
    assert_close(run(build(case.path, *NO_PAST), inputs), reference(case, inputs))


@pytest.mark.parametrize(("heads", "state_heads"), [("q_num_heads = 4", 2), ("q_num_heads = 2, v_num_heads = 4", 4)])
def test_linear_attention(onnx_case, heads, state_heads):
    widths = (24 // state_heads, 6, 5 * state_heads, 3 * state_heads, state_heads)
    ports = ", ".join(f"float[b, s, {width}] {name}" for name, width in zip("qkvgr", widths, strict=True))
    case = onnx_case(
        f"""g ({ports}, float[b, {state_heads}, 3, 5] past) => (y, state, states) {{
            y, state, states = LinearAttention<{heads}, kv_num_heads = 2>(q, k, v, past, g, r)
        }}""",
        opset=29,
    )
    inputs = [*(each / 2 for each in projections(2, 5, *widths)), random(2, state_heads, 3, 5)]
    assert_close(run(build(case.path, *NO_PAST), inputs), reference(case, inputs))


def test_self_attention_with_a_past(onnx_case):
    graph = """g (float[b, s, 10] x, int32[b, t] mask, float[2, b, 2, p, 4] past) => (y, present) {
        y, present = com.microsoft.Attention<num_heads = 2, unidirectional = 1>(x, w, bias, mask, past)
    }"""
    calls = [[random(b, s, 10), padding(b, p + s), random(2, b, 2, p, 4)] for b, s, p in SIZES]
    onnx_case(graph, w=random(10, 24) / 3, bias=random(24)).check(*calls, flags=(*BOUNDS, "--dim", "t=..18"))


def test_self_attention_masks(onnx_case):
    graph = """g (float[2, 5, 10] x, int32[2] ends, int32[4] spans, int32[2, 5, 5] flags, float[1, 2, 5, 5] extra,
                  uint8[2, 5, 10] codes) => (a, b, c, d) {
        a = com.microsoft.Attention<num_heads = 2, qkv_hidden_sizes = [6, 6, 12]>(x, w, bias, ends)
        b = com.microsoft.Attention<num_heads = 2, scale = 0.1>(x, w, bias, spans)
        c = com.microsoft.Attention<num_heads = 2, mask_filter_value = -2.0>(x, w, bias, flags, "", extra)
        d = com.microsoft.QAttention<num_heads = 2>(codes, weight_codes, bias, step, step, ends, zero, zero)
    }"""
    quantized = {
        "weight_codes": random(10, 24, dtype=np.uint8),
        "step": np.array(0.2, np.float32),
        "zero": np.array(3, np.uint8),
    }
    masks = [np.array([5, 2], np.int32), np.array([5, 4, 2, 0], np.int32), random(2, 5, 5, dtype=np.int32) % 2]
    case = onnx_case(graph, w=random(10, 24) / 3, bias=random(24), **quantized)
    case.check([random(2, 5, 10), *masks, random(1, 2, 5, 5), random(2, 5, 10, dtype=np.uint8)])


def test_multi_head_attention(onnx_case):
    graph = """g (float[b, s, 8] q, float[b, s, 8] k, float[b, s, 8] v, int32[b, t] mask, float[b, 2, p, 4] pk,
                  float[b, 2, p, 4] pv, float[b, 2, 7, 4] memory) => (y, keys, values, cross) {
        y, keys, values = com.microsoft.MultiHeadAttention<num_heads = 2, unidirectional = 1>
            (q, k, v, bias, mask, "", pk, pv)
        cross = com.microsoft.MultiHeadAttention<num_heads = 2>(q, memory, memory, bias)
    }"""
    calls = [
        [*projections(b, s, 8, 8, 8), padding(b, p + s), *pasts(b, 2, p, 4), random(b, 2, 7, 4)] for b, s, p in SIZES
    ]
    onnx_case(graph, bias=random(24)).check(*calls, flags=(*BOUNDS, "--dim", "t=..18"))


@pytest.mark.parametrize(
    ("attributes", "extras"),
    [
        ("softcap = 1.5", ""),
        ("do_rotary = 1, local_window_size = 3", ", cos, sin"),
        ("do_rotary = 1, rotary_interleaved = 1", ', cos, sin, "", "", sinks'),
    ],
)
def test_group_query_attention(onnx_case, attributes, extras):
    graph = f"""g (float[b, s, 64] q, float[b, s, 32] k, float[b, s, 32] v, float[b, 2, p, 16] pk,
                   float[b, 2, p, 16] pv, int32[b] last, int32 total) => (y, keys, values) {{
        y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2, {attributes}>
            (q, k, v, pk, pv, last, total{extras})
    }}"""
    # A prompt, a step of a ragged batch, a later chunk, and a step into a buffer that has room to spare.
    steps = [(5, 0, [4, 4]), (1, 7, [7, 3, 5]), (3, 4, [6]), (1, 9, [4, 2])]
    calls = [
        [
            *projections(len(last), s, 64, 32, 32),
            *pasts(len(last), 2, p, 16),
            np.array(last, np.int32),
            np.array(max(last) + 1, np.int32),
        ]
        for s, p, last in steps
    ]
    onnx_case(graph, cos=np.cos(random(18, 8)), sin=np.sin(random(18, 8)), sinks=random(4)).check(*calls, flags=BOUNDS)


def test_packed_group_query_attention_with_a_known_length(onnx_case):
    graph = """g (float[b, s, 32] x, float[b, 1, p, 8] pk, float[b, 1, p, 8] pv, int32[b, t] mask)
        => (y, keys, values) {
        count = ReduceSum<keepdims = 0>(mask, axes)
        last = Sub(count, one)
        shape = Shape(mask)
        length = Gather(shape, one)
        total = Cast<to = 6>(length)
        y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1>
            (x, "", "", pk, pv, last, total)
    }"""
    calls = [[random(b, s, 32), *pasts(b, 1, p, 8), np.ones((b, p + s), np.int32)] for b, s, p in SIZES[:2]]
    onnx_case(graph, axes=np.array([1]), one=np.array(1, np.int32)).check(*calls, flags=(*BOUNDS, "--dim", "t=..18"))


def test_fused_rotary_embedding(onnx_case):
    graph = """g (float[b, s, 24] x, float[b, 3, s, 8] heads, int64[b, s] positions, int64[1] first) => (a, b, c) {
        a = com.microsoft.RotaryEmbedding(x, positions, cos, sin)
        b = com.microsoft.RotaryEmbedding<interleaved = 1>(heads, first, cos, sin)
        c = com.microsoft.RotaryEmbedding<num_heads = 2, rotary_embedding_dim = 8>(x, positions, cos, sin)
    }"""
    inputs = [random(2, 5, 24), random(2, 3, 5, 8), random(2, 5, dtype=np.int64), np.array([3])]
    onnx_case(graph, cos=np.cos(random(12, 4)), sin=np.sin(random(12, 4))).check(inputs, flags=NO_PAST)


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ("Attention<q_num_heads = 5, kv_num_heads = 5>(x, x, x)", "whole heads"),
        ("Attention<q_num_heads = 0, kv_num_heads = 2>(x, x, x)", "q_num_heads is 0"),
        ('Attention<q_num_heads = 2, kv_num_heads = 2>(x, x, x, "", x)', "past_key and past_value"),
        ("com.microsoft.Attention<num_heads = 2, do_rotary = 1>(x, w)", "rotates"),
    ],
)
def test_refused_attention(onnx_case, node, cause):
    assert cause in onnx_case(f"g (float[2, 3, 12] x) => (y) {{ y = {node} }}", opset=23, w=random(12, 12)).refusal()
