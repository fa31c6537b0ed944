"""examples.cpp as a package, with each of the two compilers: its values, its shared weights and its errors."""

import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from command import assert_close, build, mlnc, random, refusal

SOURCE = Path(__file__).with_name("examples.cpp")
MANIFEST = """package.name = "examples"
build.graph = { sources = ["examples.cpp"], exports = ["graph"] }
weights.path = "weights.safetensors"
dimensions.n = { max = 32 }
toolchain.cpp.compiler = "%s"
"""
WEIGHTS = {
    "layers.0.attention.query.weight": random(256, 256) / 64,
    "layers.0.attention.query.bias": random(256),
    "layers.0.mlp.weight": random(256, 256, seed=1),
}


def write_weights(file):
    header, data = {}, b""
    for key, array in WEIGHTS.items():
        header[key] = {"dtype": "F32", "shape": array.shape, "data_offsets": [len(data), len(data) + array.nbytes]}
        data += array.tobytes()
    text = json.dumps(header).encode()
    file.write_bytes(struct.pack("<Q", len(text)) + text + data)


@pytest.fixture(scope="module", params=["g++", "clang++-22"])
def manifest(request, tmp_path_factory):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    folder = tmp_path_factory.mktemp("examples")
    shutil.copy(SOURCE, folder)
    write_weights(folder / "weights.safetensors")
    (folder / "synps.toml").write_text(MANIFEST % request.param)
    return folder / "synps.toml"


def block(x):
    query_weight, query_bias, mlp_weight = WEIGHTS.values()
    shares = np.tril(np.exp((x @ query_weight.T + query_bias) @ x.T / 16))
    return shares / shares.sum(1, keepdims=True) @ x @ mlp_weight.T


def test_entrypoints_differ_and_share_their_weights(manifest, tmp_path):
    artifact = build(manifest)
    x = random(16, 256)
    np.save(tmp_path / "x.npy", x)
    for entrypoint, expected in {"short": block(x), "any": block(x) + x}.items():
        mlnc("run", artifact, "--entrypoint", entrypoint, "-i", tmp_path / "x.npy", "-o", tmp_path)
        assert_close([np.load(tmp_path / "output_0.npy")], [expected])
    assert artifact.stat().st_size < 1.5 * sum(array.nbytes for array in WEIGHTS.values())


def line_with(comment):
    lines = SOURCE.read_text().splitlines()
    return next((number, line) for number, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))


@pytest.mark.parametrize(
    ("mistake", "subject", "comment", "caller"),
    [
        ("braces", "model: reshape(f32[16, 256])", "with braces", None),
        ("list", "model: concat(f32[16, 256], f32[16, 3])", "with a list", None),
        ("operation", "model.residual: add(", "in a module", "the residual"),
        ("direct", "model.relu: relu(bool[16, 256])", "called directly", None),
        ("nested", "model.layers.0.attention.query: linear(f32[16, 3]", "through modules", "the attention"),
        ("program", "matmul_1: matmul(f32[2, 3], f32[2, 3])", "in a program", None),
        ("global", "matmul_1: matmul(f32[2, 3], f32[2, 3])", "in a global", None),
        ("state", "the state model.last is f32[3]", "of a state", None),
    ],
)
def test_shape_error_shows_path_and_line(manifest, monkeypatch, mistake, subject, comment, caller):
    monkeypatch.setenv("MISTAKE", mistake)
    heading, shown, carets, *notes = refusal(manifest).splitlines()
    source, (number, line) = manifest.with_name("examples.cpp"), line_with(comment)
    assert heading.startswith(f"{source}:{number}:")
    assert subject in heading
    assert shown == f"{number:4} | {line}"
    assert carets.index("^") == shown.index(line.strip())
    assert notes == ([f"  note: called from {source}:{line_with(caller)[0]}"] if caller else [])
