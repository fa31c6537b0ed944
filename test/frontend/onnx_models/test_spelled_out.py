"""Attention, norms and GELU in the forms that exporters write become one operator each, and keep their meaning."""

import re

import numpy as np
import pytest
from command import assert_close, build, random, run

LOWEST = np.finfo(np.float32).min


def numbers(**values):
    return {name: np.float32(value) for name, value in values.items()}


def shapes(**values):
    return {name: np.array(value, np.int64) for name, value in values.items()}


def kernels_of(case, *calls, flags=(), tolerance=4e-6):
    """Checks the outputs, and gives the names of the kernels that are called, without their numbers."""
    dumps = case.path.parent / "dumps"
    artifact = build(case.path, "--dump-passes", dumps, *flags)
    for inputs in calls:
        assert_close(run(artifact, inputs), case.expected(inputs), tolerance)
    return re.findall(r"^ *call (\w+)_\d+\(", next(dumps.glob("*-lower.ir")).read_text(), re.MULTILINE)


def heads(*names):
    return " ".join(f"{x}1 = Reshape({x}, split) {x}2 = Transpose<perm = [0, 2, 1, 3]>({x}1)" for x in names)


MERGE = "o1 = Transpose<perm = [0, 2, 1, 3]>(o) y = Reshape(o1, merge)"


def test_one_projection_with_bounded_lengths_and_keys_transposed_through_reshapes(onnx_case):
    case = onnx_case(
        f"""g (float[b, s, 120] x, float[b, 1, s, s] mask) => (y) {{
            q, k, v = Split<axis = 2, num_outputs = 3>(x)  {heads("q", "k", "v")}
            s = Shape<start = 1, end = 2>(x)  rows = Concat<axis = 0>(any, s, size)
            columns = Concat<axis = 0>(any, two, size, s)
            k3 = Reshape(k2, rows)  k4 = Transpose<perm = [0, 2, 1]>(k3)  k5 = Reshape(k4, columns)
            q3 = Mul(q2, root)  k6 = Mul(k5, root)  scores = MatMul(q3, k6)  masked = Add(scores, mask)
            p = Softmax(masked)  o = MatMul(p, v2)  {MERGE}
        }}""",
        **shapes(split=[0, 0, 2, 20], merge=[0, 0, 40], any=[-1], two=[2], size=[20]),
        **numbers(root=20**-0.25),
    )
    calls = [
        [random(b, s, 120), np.where(np.tri(s, k=-1, dtype=bool), random(b, 1, s, s), LOWEST)]
        for b, s in [(1, 1), (3, 7), (2, 97), (1, 300)]
    ]
    (kernel,) = kernels_of(case, *calls, flags=["--dim", "b=..3", "--dim", "s=..300"])
    assert "attention" in kernel


@pytest.mark.parametrize(
    ("queries", "flags"),
    [(2, []), (35, []), (35, ["--device", "cuda-sim"])],
    ids=["plain", "blocked", "online"],
)
def test_rows_of_nan_become_zeros_but_infinite_values_show(onnx_case, queries, flags):
    case = onnx_case(
        f"""g (float[2, {queries}, 8] q, float[2, 8, 270] k, float[2, 270, 5] v, float[{queries}, 270] mask) => (y) {{
            scores = MatMul(q, k)  masked = Add(mask, scores)  p = Softmax(masked)
            bad = IsNaN(p)  kept = Where(bad, zero, p)  y = MatMul(kept, v)
        }}""",
        **numbers(zero=0),
    )
    q, k, v, mask = random(2, queries, 8), random(2, 8, 270), random(2, 270, 5), random(queries, 270)
    hidden, late_nan, late_infinity = mask.copy(), mask.copy(), mask.copy()
    hidden[0], hidden[1, :200] = -np.inf, -np.inf
    late_nan[1, 269], late_infinity[0, 180] = np.nan, np.inf
    spoilt = v.copy()
    spoilt[1, 3, 2] = np.nan
    calls = [[q, k, spoilt, each] for each in (hidden, late_nan, late_infinity)]
    assert kernels_of(case, *calls, flags=flags) == ["transpose_attention"]


def test_selected_scores_with_a_softcap_and_a_bias(onnx_case):
    case = onnx_case(
        """g (float[3, 13, 32] q, float[3, 32, 29] k, float[3, 29, 80] v, bool[13, 29] hide, float[3, 1, 29] bias)
            => (y) {
            scores = MatMul(q, k)  small = Div(scores, nine)  bent = Tanh(small)  capped = Mul(three, bent)
            kept = Where(hide, low, capped)  biased = Sub(kept, bias)  p = Softmax(biased)  y = MatMul(p, v)
        }""",
        **numbers(nine=9, three=3, low=-7),
    )
    k, hide = random(3, 32, 29), random(13, 29) > 0
    hide[4], hide[:, 6], k[:, 0, 6] = True, True, np.nan
    kernels = kernels_of(case, [random(3, 13, 32), k, random(3, 29, 80), hide, random(3, 1, 29)])
    assert kernels == ["logical_not", "neg", "transpose_attention"]


@pytest.mark.parametrize("masking", ["s1 = Reshape(s, apart) s2 = Add(s1, mask) s3 = Reshape(s2, square)", ""])
def test_heads_folded_into_the_batch(onnx_case, masking):
    case = onnx_case(
        f"""g (float[2, 17, 24] q, float[2, 17, 24] k, float[2, 17, 24] v, float[2, 1, 1, 17] mask) => (y) {{
            {heads("q", "k", "v")}  q3 = Reshape(q2, fold)  k3 = Reshape(k2, fold)  v3 = Reshape(v2, fold)
            k4 = Transpose<perm = [0, 2, 1]>(k3)  s = MatMul(q3, k4)  {masking or "s3 = Add(s, zeros)"}
            p = Softmax(s3)  folded = MatMul(p, v3)  o = Reshape(folded, unfold)  {MERGE}
        }}""",
        zeros=np.zeros(17, np.float32),
        **shapes(split=[0, 0, 3, 8], merge=[0, 0, 24], fold=[6, 17, 8], unfold=[2, 3, 17, 8]),
        **shapes(apart=[2, 3, 17, 17], square=[6, 17, 17]),
    )
    inputs = [*(random(2, 17, 24, seed=seed) for seed in range(3)), random(2, 1, 1, 17)]
    assert kernels_of(case, inputs) == ["transpose_attention"]


def test_channels_first_with_the_probabilities_on_the_right(onnx_case):
    case = onnx_case(
        """g (float[2, 7, 19] q, float[2, 7, 23] k, float[2, 9, 23] v) => (y) {
            kt = Transpose<perm = [0, 2, 1]>(k)  st = MatMul(kt, q)  s = Transpose<perm = [0, 2, 1]>(st)
            p = Softmax(s)  pt = Transpose<perm = [0, 2, 1]>(p)  y = MatMul(v, pt)
        }"""
    )
    assert kernels_of(case, [random(2, 7, 19), random(2, 7, 23), random(2, 9, 23)])[0] == "transpose_attention"


def test_causal_attention_over_several_tasks_and_blocks(onnx_case):
    case = onnx_case(
        """g (float[1, 2, s, 16] q, float[1, 1, s, 16] k, float[1, 1, s, 16] v) => (y) {
            y = Attention<is_causal = 1>(q, k, v)
        }""",
        opset=23,
    )
    calls = [[random(1, 2, s, 16) * 3, random(1, 1, s, 16), random(1, 1, s, 16, seed=1)] for s in (5, 401)]
    assert kernels_of(case, *calls, flags=["--dim", "s=..401"]) == ["attention"]


MEAN = "m = ReduceMean(x, last)"
FORMULAS = {
    "torch": (
        "layer_norm",
        f"""{MEAN} d = Sub(x, m) s = Pow(d, two) v = ReduceMean(s, last) e = Add(v, epsilon) r = Sqrt(e)
            n = Div(d, r) g = Mul(n, scale) y = Add(g, bias)""",
    ),
    "keras": (
        "layer_norm",
        f"""{MEAN} d = Sub(x, m) s = Mul(d, d) v = ReduceMean(s, last) e = Add(epsilon, v) r = Sqrt(e)
            i = Reciprocal(r) g = Mul(i, scale) a = Mul(x, g) b = Mul(m, g) c = Sub(bias, b) y = Add(a, c)""",
    ),
    "llama": (
        "rms_norm",
        """s = Pow(x, two) v = ReduceMean(s, last) e = Add(v, epsilon) r = Sqrt(e) i = Div(one, r) n = Mul(x, i)
           y = Mul(scale, n)""",
    ),
    "erf": ("gelu", "a = Div(x, root) e = Erf(a) s = Add(e, one) p = Mul(x, s) y = Mul(p, half)"),
    "tanh": (
        "gelu",
        """h = Mul(x, half) c = Pow(x, three) d = Mul(c, cubic) s = Add(x, d) a = Mul(s, slope) t = Tanh(a)
           u = Add(t, one) y = Mul(h, u)""",
    ),
}


@pytest.mark.parametrize("form", FORMULAS)
def test_norms_and_gelu(onnx_case, form):
    kernel, formula = FORMULAS[form]
    case = onnx_case(
        f"g (float[3, 5, 37] x) => (y) {{ {formula} }}",
        scale=random(37),
        bias=random(1, 1, 37),
        **shapes(last=[-1]),
        **numbers(half=0.5, one=1, two=2, three=3, epsilon=0.01, root=2**0.5, cubic=0.044715, slope=0.7978845608),
    )
    assert kernels_of(case, [random(3, 5, 37) * 2 + 1], tolerance=1e-6) == [kernel]


def test_epilogues_join_convolutions_of_one_dimension(onnx_case):
    case = onnx_case(
        """g (float[2, 3, 21] x) => (y) {
            c = Conv(x, w)  s = Sigmoid(c)  a = Mul(c, s)  d = Conv(a, u)  g = Gelu(d)
            t = Transpose<perm = [0, 2, 1]>(g)  y = Add(t, positions)
        }""",
        w=random(17, 3, 3),
        u=random(19, 17, 3),
        positions=random(17, 19),
    )
    assert kernels_of(case, [random(2, 3, 21)])[-2:] == ["conv_2d_logistic_mul", "conv_2d_gelu_add"]
