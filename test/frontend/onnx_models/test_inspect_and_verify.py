"""What `mlnc inspect` and `mlnc verify` print, and how they end."""

import platform

import numpy as np
import pytest
from command import build, mlnc, random, result_of


@pytest.fixture
def layer(onnx_case):
    graph = 'g (float[n, 3] x) => (float[n, 5] y, z) { ["/head/MatMul"] y = MatMul(x, w) z = ArgMax<axis = 1>(y) }'
    return onnx_case(graph, w=random(3, 5))


def test_inspect_needs_no_shapes(layer):
    found = result_of("inspect", layer.path)
    assert found["entrypoints"][0]["inputs"] == [{"name": "x", "dtype": "f32", "shape": ["n", 3]}]
    assert {"name": "MatMul", "count": 1, "supported": True} in found["operators"]
    assert any(each["path"].startswith("model.head") for each in found["paths"])
    assert found["weights"] == [{"name": "w", "dtype": "f32", "shape": [3, 5], "bytes": 60}]
    (layer.path.parent / "synps.toml").write_text('package.name = "net"\nbuild.graph.model = "model.onnx"')
    assert result_of("inspect", layer.path.parent) == found


def test_inspect_shows_an_artifact(layer):
    text = mlnc("inspect", build(layer.path, "--dim", "n=..8")).stdout
    for part in ('"x"  f32 [n, 3]', '"z"  i64 [n, 1]', "n in 1..8", "/head/MatMul", "Weights: "):
        assert part in text


def test_inspect_marks_what_would_be_refused(onnx_case):
    case = onnx_case("g (string[2] x) => (y) { y = StringNormalizer(x) }")
    lines = [line.split() for line in mlnc("inspect", case.path).stdout.splitlines()]
    assert ["1", "StringNormalizer", "unsupported"] in lines
    assert ["input", '"x"', "string", "[2]", "unsupported", "type"] in lines


def test_inspect_outlines_a_large_model(onnx_case):
    nodes = " ".join(f'["/layers.{k}/mlp/Add"] h{k + 1} = Add(h{k}, w{k})' for k in range(300))
    case = onnx_case(f"g (float[3] h0) => (h300) {{ {nodes} }}", **{f"w{k}": random(3) for k in range(300)})
    text = mlnc("inspect", case.path).stdout
    assert "300  model.layers.*.mlp" in text
    assert len(text.splitlines()) < 40
    assert "model.layers.299.mlp" in mlnc("inspect", case.path, "--all").stdout


def test_names_cannot_steer_the_terminal(onnx_case, tmp_path):
    case = onnx_case('g (float[DIMENSION] INPUTNAME) => (y) { ["/MODULENAM/Neg"] y = OPERATORS(INPUTNAME) }')
    content = case.path.read_bytes()
    for word in (b"DIMENSION", b"INPUTNAME", b"MODULENAM", b"OPERATORS"):
        content = content.replace(word, b"\x1b[2J\xc2\x9b\r\x7f\x9b")
    case.path.write_bytes(content)
    for text in (mlnc("inspect", case.path).stdout, mlnc("inspect", case.path, "--json").stdout, case.refusal()):
        assert text.replace("\n", "").isprintable()
        assert "[2J" in text


def test_verify_compares_seeded_samples_with_the_plain_build(layer, tmp_path):
    verdict = result_of("verify", layer.path, "--dim", "n=..17", "--count", 4, "--top1", 1, "-o", tmp_path / "out")
    assert verdict["passed"]
    assert verdict["reference"] == "the -O0 build"
    assert verdict["samples"][:2] == ["sample 1 (n = 17)", "sample 2 (n = 1)"]
    assert verdict["top1"]["agreeing"] * 5 == verdict["outputs"][0]["elements"]
    mlnc("verify", layer.path, "--dim", "n=..17", "--replay", tmp_path / "out/model.record.json")


@pytest.fixture
def verify_against(layer, tmp_path):
    """Verifies the layer on four rows, against what `change` makes of the right output."""

    def verify(change, *flags, status=0):
        np.save(tmp_path / "x.npy", random(4, 3))
        np.save(tmp_path / "y.npy", change(random(4, 3) @ random(3, 5)))
        given = ["-i", tmp_path / "x.npy", "-e", f"y={tmp_path}/y.npy"]
        return mlnc("verify", layer.path, "--dim", "n=4", *given, *flags, status=status)

    return verify


def test_verify_holds_given_outputs_to_the_tolerances(verify_against, tmp_path):
    assert verify_against(lambda y: y).stdout.endswith("passed\n")
    failed = verify_against(lambda y: y * 1.01, "-o", tmp_path / "out", status=1)
    assert "The -O0 build fails too" in failed.stdout
    assert "does not match the given outputs" in failed.stderr
    assert not (tmp_path / "out").exists()
    verify_against(lambda y: y * 1.01, "--rtol", 0.02)
    verify_against(lambda y: y + 0.5, "--atol", 0.6)
    assert "it is f32 [4, 5], not f32 [5, 4]" in verify_against(np.transpose, "--no-bisect", status=1).stdout


def test_verify_gates_on_top1(verify_against):
    def flip_one_row(y):
        return y * np.float32([[2], [2], [2], [-2]])

    verify_against(flip_one_row, "--top1", 0.75)
    assert "top-1 agrees in 3 of 4 rows" in verify_against(flip_one_row, "--top1", 0.8, status=1).stdout
    verify_against(flip_one_row, "--top1", 0.75, "--atol", 0.01, status=1)


def test_verify_names_the_step_that_first_changes_a_rounding(onnx_case):
    case = onnx_case("g (float[3, 301] x) => (y) { total = ReduceSum(x) y = Neg(total) }")
    flags = ["verify", case.path, "--rtol", 0, "--atol", 0, "--count", 20]
    verdict = result_of(*flags, status=1)
    assert verdict["first_difference"]["name"] in ("total", "y")
    assert "sum" in verdict["at_fault"]["kernel"]
    assert f"at fault is {verdict['at_fault']['step']['transformation_type']}(" in mlnc(*flags, status=1).stdout


def test_verify_tells_bad_samples_from_a_mismatch(layer, tmp_path):
    def refusal(*flags, status=1):
        done = mlnc("verify", layer.path, "--dim", "n=4", *flags, status=status)
        assert done.stdout == ""
        return done.stderr

    assert "there are no samples" in refusal("--samples", tmp_path)
    np.save(tmp_path / "input_0.npy", random(4, 2))
    assert "wrong shape" in refusal("--samples", tmp_path)
    np.save(tmp_path / "output_2.npy", random(4, 2))
    assert "one too many" in refusal("--samples", tmp_path)
    assert "compared with itself" in refusal("-O0")
    foreign = "x86_64" if platform.machine() == "aarch64" else "aarch64"
    assert "cannot run here" in refusal("--target", f"{foreign}-linux-gnu")
    assert "no entrypoint" in refusal("--entrypoint", "other")
    assert "--atol" in refusal("--atol", "nan", status=2)
    assert "--top1" in refusal("--top1", 99, status=2)
