"""Scheduled kernels that read and write parts of each other's buffers, against the plain build that copies them."""

import numpy as np
import onnx_text
import pytest
from command import assert_close, build, random, record_of, run

# A split whose halves feed several kinds of layer, a join of all of them, a pad, and a reshaped output.
BLOCK = """
(float[1, 3, h, w] x) => (float[1, 20, h, w] y, float[1, m] flat) <int64[8] border = {0, 0, 1, 1, 0, 0, 1, 1},
                                                                   int64[2] row = {1, -1}> {
    stem = Conv<pads = [1, 1, 1, 1]>(x, stem_w)
    left, right = Split<axis = 1>(stem)
    dense = Conv<pads = [1, 1, 1, 1]>(right, dense_w)
    sum = Add(dense, right)
    each = Conv<pads = [1, 1, 1, 1], group = 17>(sum, each_w)
    pooled = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(left)
    point = Conv(pooled, point_w)
    joined = Concat<axis = 1>(left, sum, each, pooled, point)
    mixed = Conv(joined, mixed_w)
    padded = Pad(mixed, border)
    y = Conv(padded, last_w)
    soft = Softmax<axis = 1>(each)
    last = Transpose<perm = [0, 2, 3, 1]>(soft)
    flat = Reshape(last, row)
}"""
FILTERS = {
    "stem_w": (34, 3, 3, 3),
    "dense_w": (17, 17, 3, 3),
    "each_w": (17, 1, 3, 3),
    "point_w": (32, 17, 1, 1),
    "mixed_w": (16, 100, 1, 1),
    "last_w": (20, 16, 3, 3),
}

# The turns of a loop shift a window along, so each reads a view of what the same turn then overwrites.
LOOP = """
(float[n, 40] x) => (float[n, 40] y) <int64 turns = {3}, bool go = {1}> {
    y = Loop<body = turn (int64 i, bool on, float[n, 40] now) => (bool still, float[n, 40] next) {
        still = Identity(on)
        old, new = Split<axis = 1>(now)
        fresh = Sub(new, old)
        next = Concat<axis = 1>(new, fresh)
    }>(turns, go, x)
}"""


def saved(text, folder, weights):
    arrays = {name: random(*shape) / 8 for name, shape in weights.items()}
    return onnx_text.save(onnx_text.parse(text, **arrays), folder / "model.onnx")


def viewed(artifact):
    steps = record_of(artifact)["graph"]["steps"]
    return {step["subgraph"]["0"]["type"] for step in steps if step["transformation_type"] == "UseView"}


@pytest.mark.parametrize(
    ("flags", "sizes"),
    [(("--dim", "h=13", "--dim", "w=18"), [(13, 18)]), (("--dim", "h=1..9", "--dim", "w=1..20"), [(1, 1), (7, 19)])],
    ids=["fixed", "bounded"],
)
def test_layers_share_the_buffers_of_splits_joins_and_pads(tmp_path, flags, sizes):
    plain = build(saved(BLOCK, tmp_path / "plain", FILTERS), *flags, "-O0")
    fast = build(saved(BLOCK, tmp_path / "fast", FILTERS), *flags)
    assert viewed(fast) >= {"CONCATENATION", "RESHAPE"}
    for size in sizes:
        x = random(1, 3, *size)
        assert_close(run(fast, [x]), run(plain, [x]), 1e-4)


def test_a_loop_may_carry_views_of_its_own_value(tmp_path):
    artifact = build(saved(LOOP, tmp_path / "loop", {}), "--dim", "n=1..5")
    assert "CONCATENATION" in viewed(artifact)
    x = expected = random(3, 40)
    for _ in range(3):
        expected = np.hstack([expected[:, 20:], expected[:, 20:] - expected[:, :20]])
    assert_close(run(artifact, [x]), [expected], 0)
