"""A few pieces of the GPU kit, built for the simulator and run away from the project."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from bench.mlnc import ROOT

torch = pytest.importorskip("torch", reason="the kit needs PyTorch, which `tools/check --hub` installs")

import onnx  # noqa: E402

from bench import pack_kit  # noqa: E402
from bench.kit import subjects  # noqa: E402
from bench.kit.cases import difference  # noqa: E402
from bench.kit.contest import Contest  # noqa: E402
from bench.kit.results import Report, Result, as_markdown  # noqa: E402

PIECES = ["cases/*", "kernels/matmul-131x77x93-*", "kernels/attention-3x*-f16", "benchmarks/*"]


def write_case(folder, operator, expected, **rules):
    folder.mkdir(parents=True)
    text = f'<ir_version: 10, opset_import: ["": 21]> g (float[3] x) => (float[3] y) {{ y = {operator}(x) }}'
    onnx.save(onnx.parser.parse_model(text), folder / "model.onnx")
    np.save(folder / "input_0.npy", np.float32([1, -2, 3]))
    np.save(folder / "output_0.npy", np.float32(expected))
    (folder / "case.json").write_text(json.dumps({"rtol": 1e-3, "atol": [0], **rules}))


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    write_case(folder / "cases/right", "Relu", [1, 0, 3])
    write_case(folder / "cases/wrong", "Abs", [1, 0, 3])
    write_case(folder / "cases/refused", "Unheard", [], refused=["Unheard"])
    write_case(folder / "cases/unbuilt", "Unheard", [])
    options = ["--device", "cuda-sim", "-o", folder / "made", "--cases", folder / "cases", "--only", *PIECES]
    command = [sys.executable, "-m", "bench.pack_kit", *options]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT / "tools")}, check=True)
    return (folder / "made").rename(folder / "moved")


def run_kit(kit, folder, *options):
    """Returns the process, and the results by name."""
    command = [sys.executable, "-E", kit / "run.py", "--rounds", "2", "--runs", "1", *options]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert "Traceback" not in done.stderr, done.stderr
    return done, {each["name"]: each for each in json.loads((folder / "gpu-kit.json").read_text())["results"]}


def test_goes_on_after_failures_and_claims_no_gpu(kit, tmp_path):
    done, results = run_kit(kit, tmp_path)
    assert done.returncode == 1
    assert {name for name, each in results.items() if each["verdict"] != "passed"} == {"wrong", "unbuilt"}, done.stdout
    assert "FAILED cases/wrong: output_0: 1 of 3 differ; element 1 is 2.0, not 0.0" in done.stdout
    assert "NO GPU WAS USED" in done.stdout
    assert [results[f"matmul-131x77x93-{dtype}"]["tensor_cores"] for dtype in subjects.DTYPES] == [False, True, True]
    timings = {name: each["timing"] for name, each in results.items() if each["timing"]}
    assert list(timings) == [subject.name for subject in subjects.SMALL_BENCHMARKS]
    assert all(timing["target_met"] is None for timing in timings.values())
    rounds = timings["matvec-64x512-f16"]["rounds_ms"]
    assert {side: len(times) for side, times in rounds.items()} == {"mlnc": 2, "pytorch": 2, "copy": 2}


def test_succeeds_when_all_that_is_asked_for_passes(kit, tmp_path):
    done, results = run_kit(kit, tmp_path, "--only", "cases/r*")
    assert (done.returncode, list(results)) == (0, ["refused", "right"])


def test_runs_after_a_copy_that_lost_the_executable_bit(kit, tmp_path):
    copied = shutil.copytree(kit, tmp_path / "kit", copy_function=shutil.copyfile)
    assert run_kit(copied, tmp_path, "--only", "cases/right")[0].returncode == 0


def test_refuses_wrong_outputs_of_a_repeated_call(tmp_path):
    program = SimpleNamespace(replay=lambda _: [np.full((4, 4), np.nan, np.float16)])
    with pytest.raises(ValueError, match="a repeated call of mlnc is off by nan"):
        Contest(subjects.matmul(4, 4, 4), program, tmp_path, "cpu").check_replay()


def test_does_not_time_an_artifact_with_one_wrong_row_of_weights(kit, tmp_path):
    name, damaged = "matvec-64x512-f16", shutil.copytree(kit, tmp_path / "kit")
    shutil.unpack_archive(damaged / "benchmarks.tar.xz", tmp_path)
    with tarfile.open(tmp_path / name / "model.mln") as artifact:
        start = artifact.getmember("weights.bin").offset_data
    with (tmp_path / name / "model.mln").open("r+b") as artifact:
        artifact.seek(start)
        artifact.write(bytes(2 * 512))
    with tarfile.open(damaged / "benchmarks.tar.xz", "w:xz") as archive:
        archive.add(tmp_path / name, name)
    done, results = run_kit(damaged, tmp_path, "--only", f"benchmarks/{name}")
    assert (done.returncode, results[name]["timing"]) == (1, None)
    assert results[name]["message"].startswith("mlnc is off by")


@pytest.mark.parametrize(
    ("subject", "target", "row"),
    [
        (subjects.matmul(4, 4, 4), 1.5, "| 1.50 |  | 1.5x: met |"),
        (subjects.matmul(4, 4, 4), 1.6, "| 1.50 |  | 1.6x: MISSED |"),
        (subjects.matvec(500, 6000), 0.7, "| 1.50 | 3 of 4 GB/s, 75% | 70% of copy: met |"),
        (subjects.matvec(500, 6000), 0.8, "| 1.50 | 3 of 4 GB/s, 75% | 80% of copy: MISSED |"),
    ],
)
def test_holds_times_against_targets(subject, target, row, tmp_path, monkeypatch):
    """mlnc is said to take 2 ms, and PyTorch and the copy 3 ms."""
    monkeypatch.setattr(Contest, "_milliseconds", lambda *_: 3.0)
    program = SimpleNamespace(milliseconds=lambda *_, **__: 2.0)
    timing = Contest(replace(subject, target=target), program, tmp_path, "cpu").time(rounds=3, warm_up=1, runs=1)
    result = Result("benchmarks", subject.name, True, "passed", error=0, timing=timing)
    assert row in as_markdown(Report("a GPU", "cuda", {}, 3, 1, 1, results=[result]))


@pytest.mark.parametrize(("group", "succeeded"), [("onnx-suite", True), ("edges", False), ("benchmarks", False)])
def test_only_operator_tests_may_go_unreached(group, succeeded):
    assert Report(None, "local", {}, 1, 1, 1, results=[Result(group, "late", False)]).succeeded() == succeeded


def test_refuses_a_kit_that_is_too_large(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(50 * 2**20)
    with pytest.raises(ValueError, match="must be under 50"):
        pack_kit.checked_size(tmp_path)


@pytest.mark.parametrize(
    ("found", "wanted", "atol", "share", "agrees"),
    [
        ([np.nan, np.inf], [np.nan, np.inf], 0, 1, True),
        ([np.nan], [1.0], 9, 1, False),
        ([2**60 + 1], [2**60], 0, 1, False),
        ([1003], [1000], 3, 1, True),
        ([1004], [1000], 3, 1, False),
        ([1, 2, 0], [1, 2, 3], 0, 0.6, True),
        ([1, 0, 0], [1, 2, 3], 0, 0.6, False),
        ([1], [1.0], 0, 1, False),
        ([[1]], [1], 0, 1, False),
    ],
)
def test_follows_the_rules_of_a_case(found, wanted, atol, share, agrees):
    assert (difference(np.array(found), np.array(wanted), 1e-2, atol, share) is None) == agrees
