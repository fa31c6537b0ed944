"""What a build takes from the cache, and that it is always what compiling would give."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from command import random

from bench.mlnc import PROGRAM

STORED = Path(__file__).parents[1] / "compatibility"
KEPT = {"subject": STORED / "kept.onnx"}


def compiled_kernels(built):
    hits, asked = re.search(r"(\d+) of (\d+) kernels", built.reused).groups()
    return int(asked) - int(hits)


def test_an_unchanged_build_is_taken_whole(place):
    flags = ["--emit", "ll,asm,so"]
    first = place.build(*flags)
    assert first.files == place.compiled(*flags).files
    assert compiled_kernels(first) > 0

    os.utime(place.output / "net.o", (0, 0))
    (place.output / "net.so").unlink()
    (place.output / "net.mln").write_bytes(first.files["net.mln"][:-1] + b"x")
    again = place.build(*flags)
    assert (again.reused, again.files) == ("1 of 1 packages, all outputs", first.files)
    assert (place.output / "net.o").stat().st_mtime > 0
    assert (place.output / "net.so").stat().st_mode == (place.folder / "compiled/net.so").stat().st_mode
    assert not place.leftovers()


@pytest.mark.parametrize("flags", [[], ["--format", "q8"], ["--device", "cuda"], ["--target", "thumbv7em-none-eabi"]])
def test_new_weights_compile_no_kernel(place, flags):
    first = place.build(*flags)
    status = place.weights.stat()
    place.write_weights(seed=1)
    os.utime(place.weights, ns=(status.st_atime_ns, status.st_mtime_ns))
    second = place.build(*flags)
    assert compiled_kernels(second) == 0
    assert second.files == place.compiled(*flags).files != first.files


def test_it_counts_which_file_a_weight_lies_in(place):
    """Both builds read the same two files, and their graphs are the same."""
    folder = place.folder / "both"
    folder.mkdir()
    for seed, name in enumerate("ab"):
        place.write_weights(seed)
        shutil.copy(place.weights, folder / f"{name}.safetensors")
    shutil.copy(place.package / "model.cpp", folder)
    assets = 'assets.a = "a.safetensors"\nassets.b = "b.safetensors"\n'
    (folder / "synps.toml").write_text((place.package / "synps.toml").read_text() + assets)
    first, second = (place.build(subject=folder, WEIGHTS=folder / f"{name}.safetensors") for name in "ab")
    assert first.files["net.o"] != second.files["net.o"]
    assert "all outputs" in place.build(subject=folder, WEIGHTS=folder / "a.safetensors").reused


def test_an_edit_compiles_only_its_kernels_and_encodes_no_weight(place):
    first = place.build("--format", "q8")
    assert "0 of 2 weights" in first.reused
    edited = place.build("--format", "q8", STARTS_WITH_RELU=1)
    assert "2 of 2 weights" in edited.reused
    assert 0 < compiled_kernels(edited) <= 2 < compiled_kernels(first)
    assert edited.files == place.compiled("--format", "q8", STARTS_WITH_RELU=1).files


def test_no_flag_gets_another_flags_outputs(place):
    plain = place.build()
    shutil.copy(place.output / "net.record.json", place.folder / "record.json")
    for flags in [
        ["-O0"],
        ["--name", "other"],
        ["--dim", "batch=1..3"],
        ["--dim", "batch=1..3", "--hot", "batch=2"],
        ["--cpu", "x86-64", "--target", "x86_64-linux-gnu"],
        ["--cpu", "x86-64,x86-64-v3", "--target", "x86_64-linux-gnu"],
        ["--dtype", "f16"],
        ["--device", "cuda"],
        ["--device", "cuda", "--cuda", "sm_90"],
        ["--device", "cuda-sim"],
        ["--emit", "ll"],
        ["--replay", "record.json"],
        ["--tuned", "record.json"],
    ]:
        shutil.rmtree(place.output)
        built = place.build(*flags)
        assert "all outputs" not in built.reused, flags
        assert built.files == place.compiled(*flags).files != plain.files, flags


def test_the_bits_of_a_nan_in_a_kernel_count(place):
    onnx = pytest.importorskip("onnx", reason="this test needs ONNX, which `tools/check --hub` installs")
    helper, model = onnx.helper, {"subject": place.folder / "filled.onnx"}
    types = {"mask": onnx.TensorProto.BOOL, "x": onnx.TensorProto.FLOAT, "y": onnx.TensorProto.FLOAT}
    *inputs, output = (helper.make_tensor_value_info(name, dtype, [4]) for name, dtype in types.items())
    objects = set()
    for bits in [0x7FC00001, 0x7FE00000]:
        fill = helper.make_tensor("fill", onnx.TensorProto.FLOAT, [], bits.to_bytes(4, "little"), raw=True)
        constant = helper.make_node("Constant", [], ["fill"], value=fill)
        nodes = [constant, helper.make_node("Where", ["mask", "x", "fill"], ["y"])]
        graph = helper.make_graph(nodes, "filled", inputs, [output])
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), model["subject"])
        files = place.build(**model).files
        assert files == place.compiled(**model).files
        objects.add(files["filled.o"])
    assert len(objects) == 2


def test_a_parent_that_ignores_its_children_changes_nothing(place):
    assert place.build(before=["env", "--ignore-signal=CHLD"]).files == place.compiled().files


def test_calibration_samples_count(place):
    samples = place.folder / "samples"
    samples.mkdir()
    flags = ["--dtype", "i8", "--calibration", samples]
    np.save(samples / "a.npy", random(2, 32))
    first = place.build(*flags)
    assert "all outputs" in place.build(*flags).reused
    np.save(samples / "b.npy", 9 * random(2, 32))
    assert place.build(*flags).files == place.compiled(*flags).files != first.files


def test_another_mlnc_shares_nothing(place):
    flags = ["--dim", "batch=2"]
    first = place.build(*flags, **KEPT)
    other = Path(shutil.copy(PROGRAM, place.folder / "mlnc"))
    assert place.build(*flags, **KEPT, program=other).reused == "all outputs"
    other.write_bytes(other.read_bytes() + b"\0")
    assert place.build(*flags, **KEPT, program=other).reused == first.reused


def test_warnings_are_repeated_with_their_own_paths(place):
    place.build()
    record = (place.output / "net.record.json").read_text().replace("LoopTiling", "NoSuchStep")
    for folder in ["here", "there"]:
        (place.folder / folder).mkdir()
        (place.folder / folder / "tuned.json").write_text(record)
        first, again = (place.build("--tuned", f"{folder}/tuned.json", "--simulate") for _ in range(2))
        assert "--simulate has no effect" in first.messages
        assert f"{folder}/tuned.json" in first.messages
        assert "all outputs" in again.reused
        assert again.messages == first.messages


def test_it_can_be_turned_off_bounded_and_cleared(place):
    flags = ["--dim", "batch=2"]
    empty = place.usage("--clear")
    assert not any(kind["entries"] for kind in empty.values())
    off = place.build(*flags, "--no-build-cache", **KEPT)
    assert (off.reused, place.usage()) == ("", empty)

    assert place.build(*flags, **KEPT, MLN_CACHE_SIZE="20kB").files == off.files
    assert 0 < sum(kind["bytes"] for kind in place.usage().values()) <= 20_000
    assert "MLN_CACHE_SIZE cannot be" in place.build(*flags, **KEPT, MLN_CACHE_SIZE="lots", status=1).messages


def test_parallel_builds_share_a_cache_that_evicts_under_them(place):
    outputs = [place.folder / f"out{index}" for index in range(4)]
    expected = place.compiled("--dim", "batch=2", **KEPT).files
    for size in ["40kB", "1GB"]:
        builds = [place.start_build("--dim", "batch=2", **KEPT, output=each, MLN_CACHE_SIZE=size) for each in outputs]
        for build, output in zip(builds, outputs, strict=True):
            assert "warning" not in build.communicate()[1]
            assert {path.name: path.read_bytes() for path in output.iterdir()} == expected
            shutil.rmtree(output)
