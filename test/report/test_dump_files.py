"""What --dump-passes and --trace write, apart from the page."""

import json
import re
import shutil
import subprocess
from itertools import pairwise

import onnx_text
import pytest
from command import build, mlnc, random


def test_dumps_change_no_output(dumped):
    plain, output = ({path.name: path.read_bytes() for path in at.iterdir()} for at in (dumped.plain, dumped.output))
    assert len(plain) == 5
    assert output == plain


@pytest.mark.skipif(not shutil.which("dot"), reason="this test needs Graphviz, which tools/check installs")
@pytest.mark.parametrize("stage", ["load", "final"])
def test_dot_draws_the_modules_and_keeps_names_as_text(dumped, stage):
    done = subprocess.run(["dot", "-Tjson", dumped.dumps / f"graph-{stage}.dot"], capture_output=True, check=True)
    assert done.stderr == b""
    drawn = json.loads(done.stdout)
    clusters = {each["label"]: each for each in drawn["objects"] if each["name"].startswith("cluster")}
    inside = {drawn["objects"][number]["label"] for number in clusters["block1"]["subgraphs"]}
    assert inside == {"conv1", "conv2", "relu"}
    lines = [step["text"] for each in drawn["objects"] for step in each["_ldraw_"] if step["op"] == "T"]
    assert dumped.hostile.replace("\n", r"\x0a").replace("\ufffd\ufffd", r"\xff\xfe") in lines
    assert any(edge.get("style") == "dashed" for edge in drawn["edges"]) == (stage == "final")


def test_a_trace_has_each_pass_of_each_call_in_order(dumped):
    events = json.loads(dumped.trace.read_text())["traceEvents"]
    (whole,) = (event for event in events if event.get("cat") == "entrypoint")
    calls = [event for event in events if event.get("cat") == "kernel"]
    for number, row in enumerate(json.loads(dumped.profile.read_text())["profile"]):
        passes = [event for event in calls if event["args"]["call"] == number]
        assert {event["name"] for event in passes} == {row["kernel"]}
        assert sum(event["args"]["float_operations"] for event in passes) == row["float_operations"]
    assert sum(bool(re.match(r"tanh_\d", event["name"])) for event in calls) == 3
    assert any(f"/{dumped.hostile}/Softmax" in event["args"]["origins"] for event in calls)
    edges = [0, *(time for event in calls for time in (event["ts"], event["ts"] + event["dur"])), whole["dur"]]
    assert all(earlier <= later + 1e-6 for earlier, later in pairwise(edges))


@pytest.mark.parametrize("text", ["no JSON", '{"median_ms": 1}', '{"profile": [{"kernel": "k", "ms": "1"}]}'])
def test_what_is_no_profile_is_refused(dumped, tmp_path, text):
    (tmp_path / "wrong.json").write_text(text)
    flags = ["-o", tmp_path / "out", "--dump-passes", tmp_path, "--dump-profile", tmp_path / "wrong.json"]
    message = mlnc("build", dumped.model, *dumped.flags, *flags, status=1).stderr
    assert "wrong.json is not a profile" in message
    assert "--profile --json" in message


@pytest.mark.parametrize("command", ["build", "cost", "verify"])
def test_a_bad_profile_leaves_the_earlier_dumps(dumped, tmp_path, command):
    earlier = {"00-load.ir": "a graph", "index.html": "a page", "wrong.json": "no JSON"}
    for name, text in earlier.items():
        (tmp_path / name).write_text(text)
    flags = ["--dump-passes", tmp_path, "--dump-profile", tmp_path / "wrong.json"]
    flags += ["-o", tmp_path / "out"] if command == "build" else []
    assert "is not a profile" in mlnc(command, dumped.model, *dumped.flags, *flags, status=1).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir() if path.is_file()} == earlier


def test_verify_writes_the_dumps_of_the_build_that_it_checks(dumped, tmp_path):
    mlnc("verify", dumped.model, *dumped.flags, "--dump-passes", tmp_path)
    ours, builds = ({path.name: path.read_bytes() for path in at.glob("*.ir")} for at in (tmp_path, dumped.dumps))
    assert ours == builds
    assert "memory-plan" in (tmp_path / "index.html").read_text()


def test_opt_schedules_a_dump_as_the_build_did(tmp_path):
    """The products share a weight, so neither may pack it for its own tile."""
    graph = "(float[9, 16] a, float[2, 16] b) => (x, y) { x = MatMul(a, w) y = MatMul(b, w) }"
    model = onnx_text.save(onnx_text.parse(graph, 21, w=random(16, 64)), tmp_path / "model.onnx")
    build(model, "--dump-passes", tmp_path)
    (lowered,), (scheduled,) = tmp_path.glob("*-lower.ir"), tmp_path.glob("*-schedule.ir")
    assert len(list(tmp_path.glob("kernels/*/01-InterleaveConstant.ir"))) == 2
    assert mlnc("opt", lowered, "--schedule", "--run").stdout.startswith(scheduled.read_text())
