"""Matrix products whose terms are paired, compiled: their error, their special values, and who gets them."""

import json

import numpy as np
import pytest
from command import build, random, run, workspace_over_live


def layer(onnx_case, rows, weights):
    return onnx_case(f"g (float[{rows}, {len(weights)}] x) => (y) {{ y = MatMul(x, w) }}", w=weights).path


def steps_of(artifact):
    return artifact.with_suffix(".record.json").read_text()


def build_paired(model, *flags):
    """Only Zen 5 is given the step, so other machines replay its record."""
    record = build(model, "--target", "x86_64-linux-gnu", "--cpu", "znver5", *flags).with_suffix(".record.json")
    steps = json.loads(record.read_text())
    steps["target"] = json.loads(steps_of(build(model, *flags)))["target"]
    (replayed := model.with_name("paired.json")).write_text(json.dumps(steps))
    artifact = build(model, "--replay", replayed, *flags)
    assert "UsePairedProducts" in steps_of(artifact)
    return artifact


def assert_within_bound(artifact, x, weights):
    (y,) = run(artifact, [x])
    x, weights = x.astype(np.float64), weights.astype(np.float64)
    bound = 2.0**-19 * np.linalg.norm(x, axis=-1, keepdims=True) * np.linalg.norm(weights, axis=0)
    assert np.all(np.abs(y - x @ weights) <= bound)


def test_rows_and_columns_of_any_size_keep_their_digits(onnx_case):
    weights = random(181, 131) * np.logspace(-6, 6, 131, dtype=np.float32)
    weights[:, 5], weights[:, 6] = 0, np.abs(weights[:, 6])
    artifact = build_paired(layer(onnx_case, "b, s", weights), "--dim", "b=..3", "--dim", "s=..400")
    for batch, length in [(1, 1), (2, 7), (3, 400)]:
        assert_within_bound(artifact, random(batch, length, 181), weights)

    x = random(1, 35, 181) * np.logspace(-25, 25, 35, dtype=np.float32)[:, None]
    x[0, 1], x[0, 2], x[0, 3] = 0, 1, np.maximum(x[0, 3], 0)
    x[0, 4, 7] *= 1e4
    x[0, 5, [0, 16]] *= 1e4
    assert_within_bound(artifact, x, weights)

    x[0, 8, 180], x[0, 9, 0] = np.nan, np.inf
    (y,) = run(artifact, [x])
    assert np.isnan(y[0, 8:10]).all()
    assert np.isfinite(np.delete(y[0], [8, 9], axis=0)).all()


def test_a_tall_product_scales_its_rows_block_by_block(onnx_case):
    weights = random(1536, 128)
    artifact = build_paired(layer(onnx_case, 401, weights))
    assert "MapFusion" in steps_of(artifact)
    assert_within_bound(artifact, np.abs(random(401, 1536, seed=1)), weights)


@pytest.mark.parametrize("transposed", [False, True])
def test_weights_that_ignore_or_scale_down_an_input_keep_plain_products(onnx_case, transposed):
    """Paired, inputs in mixed units would be 2% off, and a filter bank would give negative powers."""
    even = random(144, 128) * np.logspace(-4, 4, 128, dtype=np.float32)
    units, ignoring, selecting, infinite = (even.copy() for _ in range(4))
    units[3] *= 1e-6
    ignoring[7, :64] = 0
    selecting[1:, 5] = 0
    infinite[0, 0] = np.inf
    matrices = [units, ignoring, selecting, infinite, np.eye(144, 128, dtype=np.float32), even]
    weights = {f"w{i}": each.T if transposed else each for i, each in enumerate(matrices)}
    layers = " ".join(f"y{key} = Gemm<transB = {int(transposed)}>(x, {key})" for key in weights)
    model = onnx_case(f"g (float[32, 144] x) => (y{', y'.join(weights)}) {{ {layers} }}", **weights).path
    assert steps_of(build(model, "--target", "x86_64-linux-gnu", "--cpu", "znver5")).count("UsePairedProducts") == 1


@pytest.mark.parametrize("is_bounded", [False, True])
def test_scaled_rows_replace_the_given_ones(onnx_case, is_bounded):
    up, down = random(144, 3072) / 12, random(3072, 144, seed=1) / 40
    text = f"""g (float[{"n" if is_bounded else 190}, 144] x) => (y) {{
        t = Softmax(x) a = MatMul(t, up) b = Relu(a) c = MatMul(b, down) y = Add(c, t) }}"""
    flags = ["--dim", "n=..190"] if is_bounded else []
    artifact = build_paired(onnx_case(text, up=up, down=down).path, *flags)
    assert workspace_over_live(artifact) <= 1.1
    for rows in [1, 7, 190] if is_bounded else [190]:
        x = 4 * random(rows, 144)
        t = np.exp(x.astype(np.float64))
        t /= t.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(run(artifact, [x])[0], np.maximum(t @ up, 0) @ down + t, atol=1e-5)


@pytest.mark.parametrize(("cpu", "policy"), [("znver4", ""), ("znver5", "winograd = false")])
def test_other_cpus_and_a_policy_keep_plain_products(onnx_case, cpu, policy):
    manifest = layer(onnx_case, 32, random(144, 128)).with_name("synps.toml")
    manifest.write_text(f'package.name = "net"\nbuild.graph.model = "model.onnx"\n[policies."model"]\n{policy}')
    assert "UsePairedProducts" not in steps_of(build(manifest, "--target", "x86_64-linux-gnu", "--cpu", cpu))
