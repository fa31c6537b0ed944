"""Codecs that packages publish, on the digits model."""

import json
from pathlib import Path

import numpy as np
import pytest
from command import assert_close, build, mlnc, refusal, run

import dataset
from bench.mlnc import MANIFESTS

MANIFEST = f"""package.name = "mine"
build.graph.sources = ["{Path(__file__).parent / "faulty_codecs.cpp"}"]
build.graph.exports = ["fixed", "lies", "throws", "crashes", "disagrees"]
dependencies.digits.path = "{MANIFESTS / "digits"}"
entrypoint.package = "digits"
weights.path = "{MANIFESTS / "digits/weights.safetensors"}"
dimensions.batch.max = 256
"""


@pytest.fixture
def manifest(tmp_path):
    def write(path, name, rest=""):
        (tmp_path / "synps.toml").write_text(f'{MANIFEST}[[policies."{path}".schemes]]\nformat = "{name}"\n{rest}')
        return tmp_path / "synps.toml"

    return write


def report_of(name, folder, *flags):
    mlnc("build", MANIFESTS / name, "-o", folder, *flags)
    return json.loads((folder / f"{name}.report.json").read_text())


def test_the_example_is_fused_and_still_reads_digits(tmp_path):
    unpadded = ["--target", "x86_64-linux-gnu", "--cpu", "x86-64-v4"]  # Its panels divide the layer's 64 columns.
    plain, coded = report_of("digits", tmp_path, *unpadded), report_of("two_bits", tmp_path, *unpadded)
    assert coded["formats"] == [{"subject": "weights", "path": "model.fc1.weight", "format": "q2", "bytes": 10240}]
    assert plain["weight_bytes"] - coded["weight_bytes"] == 64 * 512 * 4 - 10240
    assert len(coded["entrypoints"][0]["calls"]) == len(plain["entrypoints"][0]["calls"])

    report_of("two_bits", tmp_path)
    digits = dataset.held_out()
    (logits,) = run(tmp_path / "two_bits.mln", [digits.images[:256]])
    assert np.mean(logits.argmax(1) == digits.labels[:256]) >= 0.95

    report_of("two_bits", tmp_path, "--device", "cuda-sim")
    assert_close(run(tmp_path / "two_bits.mln", [digits.images[:3]]), [logits[:3]])


def test_a_graph_encode_serves_an_output_of_open_extent(manifest):
    images = dataset.held_out().images[:5]
    (logits,) = run(build(manifest("model.fc2", "f32")), [images])
    (codes,) = run(build(manifest("model", "mine:fixed", 'scope = "output"')), [images])
    assert codes.dtype == np.int8
    np.testing.assert_allclose(codes, np.clip(logits * 16, -128, 127), atol=1)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lies", "its decode gives f32[64, 5], but must give f32[64, 512]"),
        ("throws", "it threw an exception: out of codes"),
        ("crashes", "crashed with signal 11"),
        ("disagrees", "but its decode_row"),
        ("digits:graph", 'the export "graph" is a module, not a codec'),
    ],
)
def test_a_faulty_codec_is_named_with_its_weight_and_line(manifest, name, message):
    error = refusal(manifest("model.fc1", name))
    assert f'synps.toml:9:10: error: codec "{name}" fails on weight "model.fc1.weight"' in error
    assert message in error


def test_a_codec_refuses_by_key(manifest):
    assert 'format "fixed" cannot hold 2 weights: it is not for filters' in refusal(manifest("model", "fixed"))


def test_a_misspelt_codec_gets_the_nearest(manifest):
    assert 'did you mean "fixed"?' in refusal(manifest("model", "fixd"))
