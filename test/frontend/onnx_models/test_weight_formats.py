"""Weights in formats: which way their blocks run, what is stored, and what is refused."""

import numpy as np
import pytest
from command import assert_close, build, random, refusal, report_of, result_of, run

PRODUCT = "g (float[n, 256] x) => (y) { y = MatMul(x, w) }"
BATCH = ("--dim", "n=1..7")


def exact_rows(*shape):
    """q8 holds these exactly if its blocks run along the last axis, and loses a part in 254 if they do not."""
    generator = np.random.default_rng(shape)
    codes = generator.integers(-127, 128, (np.prod(shape) // 32, 32))
    codes[:, 5] = 127
    return (codes * 2.0 ** generator.integers(-9, -5, (len(codes), 1))).astype(np.float32).reshape(shape)


def last_report(case):
    return report_of(case.path.parent / "build/model.mln")


@pytest.mark.parametrize(
    ("nodes", "shape", "weight"),
    [
        ("y = MatMul(x, w)", [3, 64], exact_rows(17, 64).T),
        ("y = Gemm<transB = 1>(x, w)", [3, 64], exact_rows(17, 64)),
        ("t = Transpose(w) y = MatMul(x, t)", [2, 3, 64], exact_rows(17, 64)),
        ("y = MatMul(w, x)", [64, 3], exact_rows(17, 64)),
        ("y = MatMul(x, w)", [2, 3, 64], exact_rows(2, 17, 64).transpose(0, 2, 1)),
        ("y = Conv<pads = [1, 1, 1, 1]>(x, w)", [1, 32, 5, 5], exact_rows(7, 3, 3, 32).transpose(0, 3, 1, 2)),
        ("y = Conv<group = 3>(x, w)", [1, 3, 9, 9], exact_rows(3, 32).reshape(3, 1, 4, 8)),
        ("y = Add(x, w)", [3, 64], exact_rows(3, 64)),
        # Heads that the checkpoint interleaves.
        (
            "t = Transpose<perm = [2, 1, 0]>(w) f = Flatten(t) y = MatMul(x, f)",
            [3, 64],
            exact_rows(2, 5, 64),
        ),
        # Any other reader sees the values that the product does.
        (
            "p = MatMul(x, w) m = ReduceMax<keepdims = 0>(w) t = Transpose(w) q = MatMul(p, t) y = Add(q, m)",
            [3, 64],
            exact_rows(32, 64).T,
        ),
    ],
)
def test_blocks_run_along_what_the_reader_sums_over(onnx_case, nodes, shape, weight):
    case = onnx_case(f"g (float{shape} x) => (y) {{ {nodes} }}", w=weight)
    case.check([random(*shape)], flags=("--format", "q8"))
    assert [each["bytes"] for each in last_report(case)["formats"]] == [weight.size * 34 // 32]


def test_a_tied_table_is_stored_once(onnx_case):
    table = exact_rows(1001, 64)
    case = onnx_case("g (int64[3] i) => (y) { e = Gather(w, i) t = Transpose(w) y = MatMul(e, t) }", w=table)
    case.check([np.int64([0, 1000, 7])], flags=("--format", "q8"))
    assert last_report(case)["weight_bytes"] < 1.2 * table.size


def test_a_model_in_f16_keeps_its_type(onnx_case):
    case = onnx_case("g (float16[3, 64] x) => (y) { y = MatMul(x, w) }", w=exact_rows(17, 64).T.astype(np.float16))
    case.check([random(3, 64, dtype=np.float16)], flags=("--format", "q8"), tolerance=1e-3)


@pytest.mark.parametrize(
    ("name", "error", "device"),
    [
        ("f16", 3e-4, "local"),
        ("bf16", 2e-3, "local"),
        ("int8", 8e-3, "local"),
        ("q6k", 0.02, "local"),
        ("q5k", 0.04, "local"),
        ("q4k", 0.08, "local"),
        ("q4", 0.09, "local"),
        ("q5k", 0.04, "cuda-sim"),
        ("q4", 0.09, "cuda-sim"),
    ],
)
def test_a_product_decodes_as_it_goes(onnx_case, name, error, device):
    weight, x = random(256, 1031), random(7, 256)
    case = onnx_case(PRODUCT, w=weight)
    (y,) = run(build(case.path, *BATCH, "--format", name, "--device", device), [x])
    assert error / 4 < np.linalg.norm(y - x @ weight) / np.linalg.norm(x @ weight) < error
    report = last_report(case)
    assert report["weight_bytes"] < 1.1 * report["formats"][0]["bytes"]
    assert sum(size for key, size in report["entrypoints"][0].items() if "workspace" in key) < weight.nbytes / 8


@pytest.mark.parametrize(("name", "kind"), [("q8", "Q8_0"), ("q4", "Q4_0"), ("q4k", "Q4_1")])
def test_encodings_are_as_near_as_ggml(onnx_case, name, kind):
    gguf = pytest.importorskip("gguf")
    kind = gguf.GGMLQuantizationType[kind]
    weight = np.random.default_rng(1).standard_t(5, (67, 256)).astype(np.float32) / 50
    case = onnx_case("g (float[67, 256] x) => (y) { y = Add(x, w) }", w=weight)
    (ours,) = run(build(case.path, "--format", name), [np.zeros_like(weight)])
    assert np.linalg.norm(ours - weight) <= np.linalg.norm(gguf.dequantize(gguf.quantize(weight, kind), kind) - weight)


def test_pieces_and_threads_leave_no_trace(onnx_case, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    graph = "g (float[1, 256] x) => (y) { h = MatMul(x, v) y = MatMul(h, w) }"
    case = onnx_case(graph, v=exact_rows(256, 256).T, w=exact_rows(9001, 256).T)
    alone = build(case.path, "--format", "q8", "--jobs", 1).read_bytes()
    artifact = build(case.path, "--format", "q8", "--jobs", 3)
    assert artifact.read_bytes() == alone
    assert not list(scratch.iterdir())
    assert_close(run(artifact, [random(1, 256)]), case.expected([random(1, 256)]))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("q8", np.nan, "holds NaN"),
        ("f16", -np.inf, "holds an infinity"),
        ("f16", 7e4, "holds 70000, which is too large"),
        ("q4", -1e6, "holds -1e+06, which is too large"),
        ("q5k", 3e38, "too large"),
    ],
)
def test_values_that_a_format_cannot_hold_name_their_weight(onnx_case, name, value, message):
    weight = random(256, 3)
    weight[77, 1] = value
    error = onnx_case(PRODUCT.replace(" w)", " fc_weight)"), fc_weight=weight).refusal(*BATCH, "--format", name)
    assert message in error
    assert "fc_weight" in error
    assert "--format overrides every scheme" in error


def test_shapes_that_a_format_cannot_hold_are_listed_briefly(onnx_case):
    nodes = " ".join(f"x{i + 1} = MatMul(x{i}, w{i})" for i in range(9))
    case = onnx_case(
        f"g (float[1, 96] x0) => (x9) {{ {nodes} }}", **{f"w{i}": random(96, 96, seed=i) for i in range(9)}
    )
    manifest = case.path.parent / "synps.toml"
    head = 'package.name = "net"\nbuild.graph.model = "model.onnx"\n[[policies."model".schemes]]\n'

    def refusal_of(name):
        manifest.write_text(f'{head}format = "{name}"\n')
        return refusal(manifest)

    error = refusal_of("q6k")
    assert (
        'synps.toml:4:10: error: format "q6k" cannot hold 9 weights: it needs rows that are a multiple of 256' in error
    )
    assert error.count("has rows of 96") == 4
    assert 'can hold them: "f32", "f16", "bf16", "q8", "int8", "q4k", "q4"' in error
    assert 'write a scheme with format = ["q6k", "q8"] instead' in error
    assert 'did you mean "int8"?' in refusal_of("in8")


def test_a_list_gives_each_weight_the_first_format_that_holds_it(onnx_case):
    graph = "g (float[1, 256] x) => (y) { g = MatMul(x, u) h = MatMul(g, v) y = MatMul(h, w) }"
    case = onnx_case(graph, u=exact_rows(32, 256).T, v=exact_rows(7, 32).T, w=random(7, 3))
    assert "write --format q8,int8 instead" in case.refusal("--format", "q8")
    case.check([random(1, 256)], flags=("--format", "q8,f32"))
    build(case.path, "--format", "q6k, q4,int8")
    assert [each["format"] for each in last_report(case)["formats"]] == ["q6k", "q4", "int8"]
    assert 'cannot hold weight "model.w"' in case.refusal("--format", "q6k,q4")
    assert 'did you mean "int8"?' in case.refusal("--format", "q4,in8")


@pytest.mark.parametrize("bias", [(1, 7, 1, 1), (1, 7)])
def test_a_bias_with_more_axes_is_a_vector(onnx_case, bias):
    graph = "g (float[1, 32, 3, 7] x) => (y) { c = Conv(x, w) y = Add(c, b) }"
    case = onnx_case(graph, w=exact_rows(7, 32).reshape(7, 32, 1, 1), b=random(*bias))
    case.check([random(1, 32, 3, 7)], flags=("--format", "q8"))
    assert [each["path"] for each in last_report(case)["formats"]] == ["model.w"]


def test_weights_with_no_names_share_a_path_but_not_a_format(onnx_case):
    graph = 'g (float[1, 64] x) => (y) { h = Gemm(x, "1", "2") y = MatMul(h, "3") }'
    case = onnx_case(graph, **{"1": exact_rows(32, 64).T, "2": random(32), "3": exact_rows(1, 32).T})
    manifest = case.path.parent / "synps.toml"
    manifest.write_text(
        'package.name = "model"\nbuild.graph.model = "model.onnx"\npolicies.model.schemes = [{ format = "q8" }]'
    )
    assert_close(run(build(manifest), [random(1, 64)]), case.expected([random(1, 64)]))
    assert [(each["path"], each["bytes"]) for each in last_report(case)["formats"]] == [
        ("model", 64 * 34),
        ("model", 34),
    ]
    parts = result_of("inspect", manifest)["deployment"]
    assert sorted(each["bytes"] for each in parts if each["kind"] == "weight") == [34, 128, 64 * 34]

    manifest.write_text(manifest.read_text().replace('"q8"', '["q8", "int8"], scope = "input"'))
    assert "a list of formats is only for weights, not for inputs" in refusal(manifest)
