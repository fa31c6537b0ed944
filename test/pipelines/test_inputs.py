"""The depfile and the report name all that a build read, and the report what it wrote."""

import hashlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import mlnc, random, result_of

from bench.mlnc import ROOT

MANIFEST = """
package.name = "net"
dependencies.library.path = "../library"
build.graph = { sources = ["src/model.cpp"], exports = ["graph"], uses = ["library"] }
weights.path = "weights.safetensors"
dimensions.batch.max = 8
policies.model.dtype = "i8"
calibration.samples = "samples"
passes.tuned = "steps/net.tuned.json"
assets.data = "data"
"""


def prerequisites(depfile):
    """Of a depfile that needed no escapes."""
    return set(map(Path, depfile.read_text().split("\n\n")[0].partition(":")[2].replace("\\\n", "").split()))


def below(folder, paths):
    return {str(path.relative_to(folder)) for path in paths if path.is_relative_to(folder)}


def entry_of(path, name):
    return {"name": name, "bytes": path.stat().st_size, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


def test_package_with_inputs_of_every_kind(tmp_path, monkeypatch):
    monkeypatch.setenv("MLN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("MLN_BUILD_CACHE", raising=False)
    net = tmp_path / "net"
    mlnc("new", net)
    files = {
        "net/synps.toml": MANIFEST,
        "net/src/model.cpp": '#include "own.hpp"\n' + (net / "src/model.cpp").read_text(),
        "net/src/own.hpp": "#include <library.hpp>\n",
        "net/data/deep/labels.txt": "cat\n",
        "library/synps.toml": 'package.name = "library"\nbuild.graph.includes = ["include"]\n',
        "library/include/library.hpp": "#pragma once\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for folder in ("samples", "steps"):
        (net / folder).mkdir()
    np.save(net / "samples/first.npy", random(4, 3))
    read = {*files, "net/weights.safetensors", "net/samples/first.npy"}
    listed = {"net/samples", "net/data", "net/data/deep"}

    def build(*flags):
        mlnc("build", net, "--depfile", tmp_path / "net.d", *flags)
        return prerequisites(tmp_path / "net.d")

    first = build()
    assert below(tmp_path, first) == read | listed | {"net/steps"}
    assert {"sdk.hpp", "vector", "libmln_sdk.so"} <= {path.name for path in first}
    assert build() == first, "a build from the cache has the same inputs"

    inputs = json.loads((net / "build/net.report.json").read_text())["files"]["inputs"]
    inside = sorted(below(net, (tmp_path / name for name in read)))
    assert inputs[: len(inside)] == [entry_of(net / name, name) | {"in_package": True} for name in inside]
    outside = [path for path in first if not path.is_relative_to(net)]
    expected = [entry_of(path, path.name) | {"in_package": False} for path in outside]
    assert {tuple(each.items()) for each in inputs[len(inside) :]} == {tuple(each.items()) for each in expected}

    shutil.copyfile(net / "build/net.record.json", net / "steps/net.tuned.json")
    assert below(tmp_path, build()) == read | listed | {"net/steps/net.tuned.json"}
    shutil.copyfile(net / "build/net.record.json", tmp_path / "record.json")
    assert "record.json" in below(tmp_path, build("--replay", tmp_path / "record.json"))


def test_external_data_of_a_bare_model(tmp_path):
    onnx = pytest.importorskip("onnx", reason="this test needs ONNX, which `tools/check --hub` installs")
    (tmp_path / "data").mkdir()
    model = onnx.load(ROOT / "test/compatibility/kept.onnx")
    onnx.save(model, tmp_path / "net.onnx", save_as_external_data=True, location="data/net.bin", size_threshold=64)
    flags = ["--dim", "batch=1", "-o", tmp_path / "out", "--depfile", tmp_path / "net.d", "--json"]
    inputs = json.loads(mlnc("build", tmp_path / "net.onnx", *flags).stdout)["files"]["inputs"]
    assert inputs == [entry_of(tmp_path / name, name) | {"in_package": True} for name in ("data/net.bin", "net.onnx")]
    assert prerequisites(tmp_path / "net.d") == {tmp_path / "data/net.bin", tmp_path / "net.onnx"}


def test_report_has_every_other_output_and_no_folder(make_package, tmp_path):
    reports = []
    for place in ("a", "z/deeper"):
        package = make_package(tmp_path / place / "net", 'one = "../n/x.txt"\ntwo = "../nn/x.txt"\n')
        for folder in ("n", "nn"):
            (package.parent / folder).mkdir()
            (package.parent / folder / "x.txt").write_text(folder)
        reports.append(mlnc("build", package, "--device", "cuda", "--emit", "ll,asm,so", "--json").stdout)
    assert reports[0] == reports[1]
    written = [entry_of(path, path.name) for path in sorted((package / "build").iterdir())]
    outputs = sorted(json.loads(reports[0])["files"]["outputs"], key=lambda each: each["name"])
    assert outputs == [each for each in written if each["name"] != "net.report.json"]
    assert len(outputs) == 9


def test_application_without_a_graph_has_hashes_too(tmp_path):
    manifest = 'package.name = "net"\nbuild.native = { toolchain = "c", sources = ["p.c"], exports = ["reverse"] }\n'
    (tmp_path / "synps.toml").write_text(manifest)
    (tmp_path / "p.c").write_text(re.search(r"```c\n(.*?)```", (ROOT / "docs/providers.md").read_text(), re.S)[1])
    files = result_of("build", tmp_path, "--depfile", tmp_path / "build/net.d")["files"]
    assert files["outputs"] == [entry_of(tmp_path / "build/net.mln", "net.mln")]
    assert below(tmp_path, prerequisites(tmp_path / "build/net.d")) == {"p.c", "synps.toml"}


def test_no_output_replaces_an_input_but_a_record_that_is_replayed(make_package, tmp_path, monkeypatch):
    monkeypatch.setenv("MLN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("MLN_BUILD_CACHE", raising=False)
    package = make_package(tmp_path / "net", 'header = "net.h"\n')
    (package / "net.h").write_text("my own")
    for _ in range(2):  # The second time, the outputs are in the cache.
        assert f"would overwrite {package}/net.h" in mlnc("build", package, "-o", package, status=1).stderr
        assert (package / "net.h").read_text() == "my own"
        assert not (package / "net.o").exists()
        mlnc("build", package)
    mlnc("build", package, "--replay", package / "build/net.record.json")


@pytest.mark.skipif(not shutil.which("jq"), reason="the documented commands need jq")
def test_documented_commands_check_the_hashes(package):
    script = re.search(r"```sh\n([^`]*sha256sum[^`]*)```", (ROOT / "docs/pipelines.md").read_text())[1]

    def check():
        return subprocess.run(["bash", "-e", "-c", script], cwd=package, capture_output=True, text=True, check=False)

    mlnc("build", package)
    assert (check().returncode, check().stdout.count(": OK")) == (0, 7)
    for name in ("net.onnx", "build/net.o"):
        (package / name).write_text("changed")
        assert f"{name}: FAILED" in check().stdout
