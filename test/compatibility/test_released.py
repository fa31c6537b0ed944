"""What earlier releases wrote must keep working.

Each folder that is named for a release holds what that release made of package/: the artifact and the record from
`mlnc build`, and the outputs from `mlnc run` on the inputs beside them. windows.ir is what its `mlnc opt`
printed of a graph, and windows.lowered.ir the same with `--passes lower`. less_usual.cpp compiled with its headers.

A folder whose name ends in -imported holds the same for kept.onnx, whose second and third outputs have a found
dimension, and the header too. One that ends in -cuda holds that model in f16 for cuda-sim. A folder called volatile
holds package/ as the manifest there deploys it, one called calibrated holds it in i8, and one called quantised holds
decoder/. One that ends in -variants holds mixed.onnx and codes.tflite for several CPUs, with the outputs of the oldest.
Never make any of these again with a later release.
"""

import json
import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import assert_close, mlnc, run

HERE = Path(__file__).parent
STORED_TARGET = ["--target", "x86_64-unknown-linux-gnu", "--cpu", "x86-64"]
runs_here = pytest.mark.skipif(platform.machine() != "x86_64", reason="the stored code is for x86-64")


@pytest.fixture(params=sorted(path.parent.name for path in HERE.glob("*/tiny.mln")))
def release(request):
    return HERE / request.param


@pytest.fixture
def replayed(release, tmp_path):
    mlnc("build", HERE / "package", "--replay", release / "tiny.record.json", "-o", tmp_path)
    return tmp_path


def arrays(folder, stem):
    return [np.load(path) for path in sorted(folder.glob(f"{stem}_*.npy"))]


@runs_here
def test_artifact_runs_as_it_did(release):
    assert_close(run(release / "tiny.mln", arrays(release, "input")), arrays(release, "output"), tolerance=0)


def test_artifact_can_be_inspected(release):
    found = json.loads(mlnc("inspect", release / "tiny.mln", "--json").stdout)
    assert [port["shape"] for port in found["entrypoints"][0]["inputs"]] == [["batch", 2, 6, 6], ["batch", 4]]
    assert [(each["name"], each["max"]) for each in found["dimensions"]] == [("batch", 8)]


def test_record_replays_step_for_step(release, replayed):
    stored, again = (json.loads((folder / "tiny.record.json").read_text()) for folder in (release, replayed))
    assert again == stored


@runs_here
def test_replayed_build_gives_the_same_outputs(release, replayed):
    assert_close(run(replayed / "tiny.mln", arrays(release, "input")), arrays(release, "output"))


@runs_here
def test_record_verifies(release):
    mlnc("verify", HERE / "package", "--replay", release / "tiny.record.json", "--samples", release)


def test_source_still_compiles(release):
    flags = ["-std=c++20", "-fsyntax-only", f"-I{HERE.parents[1] / 'include'}"]
    subprocess.run(["c++", *flags, release / "less_usual.cpp"], check=True)


def test_open_extents_are_spelt_as_they_were(release):
    """A record names its graph and kernels by hashes of their text."""
    assert mlnc("opt", release / "windows.ir").stdout == (release / "windows.ir").read_text()
    assert (
        mlnc("opt", release / "windows.ir", "--passes", "lower").stdout == (release / "windows.lowered.ir").read_text()
    )


@pytest.fixture(params=sorted(path.parent.name for path in HERE.glob("*/kept.mln")))
def imported(request):
    return HERE / request.param


def build_kept(folder, *flags):
    mlnc("build", HERE / "kept.onnx", "--dim", "batch=1..8", *STORED_TARGET, "-o", folder, *flags)


@runs_here
def test_imported_artifact_runs_as_it_did(imported):
    assert_close(run(imported / "kept.mln", arrays(imported, "input")), arrays(imported, "output"), tolerance=0)


@runs_here
def test_imported_record_replays_to_the_same_steps_and_outputs(imported, tmp_path):
    build_kept(tmp_path, "--replay", imported / "kept.record.json")
    stored, again = (json.loads((folder / "kept.record.json").read_text()) for folder in (imported, tmp_path))
    assert again == stored
    assert_close(run(tmp_path / "kept.mln", arrays(imported, "input")), arrays(imported, "output"))


@pytest.mark.parametrize("order", [("kept", "fresh"), ("fresh", "kept")])
def test_released_header_and_a_new_one_for_cuda_share_a_file(imported, tmp_path, order):
    build_kept(tmp_path, "--name", "fresh", "--device", "cuda")
    includes = "".join(f'#include "{name}.h"\n' for name in order)
    uses = "int both(mln_context* c, mln_driver* d) { c->driver = d; return kept_init(c) | fresh_init(c); }\n"
    (tmp_path / "both.c").write_text(includes + uses)
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", f"-I{imported}"]
    subprocess.run(["cc", *flags, tmp_path / "both.c"], check=True)


@pytest.fixture(params=sorted(path.parent.name for path in HERE.glob("*/simulated.mln")))
def for_gpu(request):
    return HERE / request.param


@runs_here
def test_simulated_artifact_runs_as_it_did(for_gpu):
    assert_close(run(for_gpu / "simulated.mln", arrays(for_gpu, "input")), arrays(for_gpu, "output"), tolerance=0)


@runs_here
def test_record_for_a_gpu_replays_to_the_same_steps_and_outputs(for_gpu, tmp_path):
    record = for_gpu / "simulated.record.json"
    build_kept(tmp_path, "--device", "cuda-sim", "--dtype", "f16", "--replay", record)
    assert json.loads((tmp_path / "kept.record.json").read_text()) == json.loads(record.read_text())
    assert_close(run(tmp_path / "kept.mln", arrays(for_gpu, "input")), arrays(for_gpu, "output"))


@runs_here
@pytest.mark.parametrize("artifact", sorted(HERE.glob("*/volatile/volatile.mln")), ids=lambda path: path.parts[-3])
def test_artifact_with_volatile_weights_and_coded_ports_runs_as_it_did(artifact):
    assert_close(run(artifact, arrays(artifact.parent, "input")), arrays(artifact.parent, "output"), tolerance=0)


def replay(package, record, folder, *flags):
    """Gives the artifact, having checked that the build took the same steps."""
    mlnc("build", HERE / package, *STORED_TARGET, "--replay", record, "-o", folder, *flags)
    assert json.loads((folder / record.name).read_text()) == json.loads(record.read_text())
    return folder / record.name.replace(".record.json", ".mln")


@runs_here
@pytest.mark.parametrize("stored", sorted(HERE.glob("*/quantised")), ids=lambda path: path.parent.name)
def test_quantised_decoder_runs_and_replays_as_it_did(stored, tmp_path):
    inputs, outputs = arrays(stored, "input"), arrays(stored, "output")
    assert_close(run(stored / "decoder.mln", inputs), outputs, tolerance=0)
    assert_close(run(replay("decoder", stored / "decoder.record.json", tmp_path), inputs), outputs)


@runs_here
@pytest.mark.parametrize("stored", sorted(HERE.glob("*/calibrated")), ids=lambda path: path.parent.name)
def test_calibrated_record_replays_without_samples(stored, tmp_path):
    artifact = replay("package", stored / "tiny.record.json", tmp_path, "--dtype", "i8")
    assert_close(run(artifact, arrays(HERE / "0.1.0", "input")), arrays(stored, "output"))


BUILDS_OF_VARIANTS = {"mixed": ["mixed.onnx", "--dim", "n=1..64"], "codes": ["codes.tflite"]}


@pytest.fixture(params=sorted(HERE.glob("*-variants/*")), ids=lambda path: "/".join(path.parts[-2:]))
def variants(request):
    return request.param


@runs_here
def test_artifact_of_several_variants_runs_as_it_did(variants, tmp_path):
    artifact, inputs = variants / f"{variants.name}.mln", sorted(variants.glob("input_*.npy"))
    mlnc("run", artifact, "--cpu", "x86-64", *(word for path in inputs for word in ("-i", path)), "-o", tmp_path)
    assert_close(arrays(tmp_path, "output"), arrays(variants, "output"), tolerance=0)
    assert_close(run(artifact, arrays(variants, "input")), arrays(variants, "output"))


@runs_here
def test_record_of_several_variants_replays_to_the_same_steps_and_outputs(variants, tmp_path):
    record = variants / f"{variants.name}.record.json"
    stored = json.loads(record.read_text())
    assert stored["format_version"] == 3
    model, *flags = BUILDS_OF_VARIANTS[variants.name]
    mlnc("build", HERE / model, *flags, "--cpu", ",".join(stored["target"]["cpus"]), "--replay", record, "-o", tmp_path)
    assert json.loads((tmp_path / record.name).read_text()) == stored
    assert_close(run(tmp_path / f"{variants.name}.mln", arrays(variants, "input")), arrays(variants, "output"))
