"""`mlnc tune` from its command line. Searches have a runner that makes its times up, and more time than they need."""

import json
import os
import shlex
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from command import assert_close, build, mlnc, random, run

from bench.mlnc import PROGRAM, ROOT

onnx = pytest.importorskip("onnx", reason="these tests need ONNX, which `tools/check --hub` installs")

MLN_RUN = Path(PROGRAM).resolve().with_name("mln-run")
LAYERS = """
<ir_version: 8, opset_import: ["" : 17]>
layers (float[n, 17] x) => (float[n, 20] y) {
    first = MatMul(x, a)
    hidden = Relu(first)
    y = MatMul(hidden, b)
}"""
FIXED = ("--dim", "n=7")


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    layers = onnx.parser.parse_model(LAYERS)
    for name, shape in {"a": (17, 19), "b": (19, 20)}.items():
        layers.graph.initializer.append(onnx.numpy_helper.from_array(random(*shape), name))
    onnx.save(layers, tmp_path / "layers.onnx")
    return tmp_path / "layers.onnx"


def fake(mode="faster", program=MLN_RUN):
    words = [sys.executable, "-S", Path(__file__).with_name("fake_runner.py"), program, mode]
    return "--runner", shlex.join(map(str, words)), "--time", "1h", "--threads", "1"


def tune(*arguments):
    return json.loads(mlnc("tune", *arguments, "--json").stdout)


def steps_in(file):
    return {kernel["hash"]: kernel["steps"] for kernel in json.loads(Path(file).read_text())["kernels"]}


def steps_of_build(model, *flags):
    return steps_in(build(model, *flags).with_suffix(".record.json"))


def test_builds_take_the_winners_and_give_the_same_numbers(model):
    bounded = ("--dim", "n=2..7")
    found = tune(model, *bounded, *fake(), "--candidates", "2")
    assert [(call["call"], call["speedup"]) for call in found["calls"]] == [
        ("forward with n=7", 2),
        ("forward with n=2", 2),
    ]
    assert [(kernel["tried"], kernel["changed"]) for kernel in found["kernels"]] == [(1, True), (1, True)]

    inputs = [random(5, 17)]
    default = steps_of_build(model, *bounded)
    expected = run(model.parent / "build/model.mln", inputs)
    tuned = steps_of_build(model, *bounded, "--tuned", "layers.tuned.json")
    assert tuned == steps_in("layers.tuned.json")
    assert all(tuned[kernel] != default[kernel] for kernel in default)
    assert_close(run(model.parent / "build/model.mln", inputs), expected)


def test_the_starting_steps_stay_if_the_whole_model_is_slower(model):
    done = mlnc("tune", model, *FIXED, *fake("slower"), "--candidates", "1")
    assert "2.00 times as fast with" in done.stderr
    assert "the starting steps stay" in done.stdout
    assert "\x1b" not in done.stderr
    assert steps_in("layers.tuned.json") == steps_of_build(model, *FIXED)


def test_a_search_goes_on_from_a_poor_file_and_tries_the_strategy_first(model):
    mlnc("tune", model, *FIXED, "--pick", "tile=2x1")
    default = steps_of_build(model, *FIXED)
    assert all(steps != default[kernel] for kernel, steps in steps_in("layers.tuned.json").items())
    tune(model, *FIXED, *fake(), "--candidates", "2")
    assert steps_in("layers.tuned.json") == default


def test_an_interrupt_keeps_what_has_won(model, monkeypatch):
    monkeypatch.setenv("TUNED", "kept.json")
    found = tune(model, *FIXED, *fake("interrupt"), "--candidates", "1", "-o", "kept.json")
    assert found["end"] == "interrupted"
    assert steps_of_build(model, *FIXED, "--tuned", "kept.json") != steps_of_build(model, *FIXED)
    assert not list(model.parent.glob(".*"))


def test_shards_merge_into_the_whole(model):
    picked = (model, *FIXED, "--pick", "tile=2x1")
    parts = [tune(*picked, "--shard", f"{number}/2")["file"] for number in (1, 2)]
    assert [(Path(part).name, len(steps_in(part))) for part in parts] == [
        ("layers.tuned.1-of-2.json", 1),
        ("layers.tuned.2-of-2.json", 1),
    ]
    mlnc("tune", "--merge", *parts, "-o", "merged.json")
    assert Path("merged.json").read_bytes() == Path(tune(*picked)["file"]).read_bytes()


def test_a_manifest_is_told_the_line_that_it_lacks(model):
    manifest = model.with_name("synps.toml")
    manifest.write_text('[package]\nname = "net"\n[build.graph]\nmodel = "layers.onnx"\n')
    assert mlnc("tune", *FIXED, "--pick", "tile=2x1").stdout.endswith('[passes]\ntuned = "net.tuned.json"\n')
    manifest.write_text(manifest.read_text() + '[passes]\ntuned = "steps/mine.json"\n')
    assert mlnc("tune", *FIXED, "--pick", "tile=2x1").stdout.endswith("steps/mine.json\n")
    assert "2 of 2 kernels" in mlnc("build", *FIXED).stderr


def test_winners_go_into_the_cache(model):
    stored = []

    class Cache(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

        def do_PUT(self):
            stored.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Cache) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        found = tune(model, *FIXED, *fake(), "--candidates", "1", "--cache", f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
    ((entry,),) = (record["kernels"] for record in stored)
    assert (found["stored"], entry["speedup"]) == (1, 2)
    assert entry["steps"] == steps_in(found["file"])[entry["hash"]]


def test_the_ssh_runner_carries_files_both_ways(model, monkeypatch):
    """Its ssh is a script that runs the command in the folder that the host names."""
    device, programs = model.parent / "a device", model.parent / "bin"
    device.mkdir()
    programs.mkdir()
    for name, text in {
        "ssh": 'cd "$1" && exec sh -c "$2"',
        "board": f'exec "{ROOT}/tools/ssh-runner" "{device}" "$@"',
    }.items():
        (programs / name).write_text(f"#!/bin/sh\n{text}\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(programs), str(MLN_RUN.parent), os.environ["PATH"]]))
    found = tune(model, *FIXED, *fake(program="board"), "--candidates", "1")
    assert [kernel["changed"] for kernel in found["kernels"]].count(True) == 1
    assert len(list(device.glob(".mlnc-tune/*.mln"))) == 1


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (("--time", "soon"), 2, "such as 90s"),
        (("--shard", "0/2"), 2, "with I from 1 to N"),
        (("--merge", "a.json", "-o", "b.json"), 2, "--merge excludes"),
        (("--pick", "tile=99x9"), 1, "no kernel can take --pick tile=99x9"),
        (("--at", "n=3"), 1, "all its shapes are fixed"),
        (("--device", "cuda"), 1, "add --device local"),
        (("--runner", "./missing"), 1, "cannot run ./missing"),
        (("--runner", "echo"), 1, "does not answer as `mln-run bench"),
        (("-o", "layers.onnx"), 1, "layers.onnx"),
    ],
)
def test_bad_flags_are_explained_and_cost_no_file(model, flags, status, message):
    before = model.read_bytes()
    assert message in mlnc("tune", model, *FIXED, *flags, status=status).stderr
    assert list(model.parent.iterdir()) == [model]
    assert model.read_bytes() == before
