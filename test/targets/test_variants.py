"""Several x86 instruction sets in one build, on this machine and on older CPUs under qemu.

The models are those of test/compatibility, which hold all that is chosen by CPU: Winograd's algorithm, attention in
blocks, and products of codes.
"""

import json
import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import MLN_RUN, assert_close, mlnc, refusal, result_of, run
from emulated import ARM, UNSUPPORTED_CPU, X86, Object, cpu_has, needs_qemu

pytestmark = [needs_qemu, pytest.mark.skipif(platform.machine() != "x86_64", reason="these tests need an x86-64 host")]

STORED = Path(__file__).parents[1] / "compatibility"
MIXED, CODES = STORED / "mixed.onnx", STORED / "codes.tflite"
TOKENS, BOUNDS = 37, ["--dim", "n=1..64"]
CPUS = ["x86-64-v2", "x86-64-v3", "znver4"]


def inputs_of(model):
    return [np.load(path) for path in sorted((STORED / "0.1.0-variants" / model.stem).glob("input_*.npy"))]


def plain_outputs(model, folder, *flags):
    mlnc("build", model, "-o", folder, "--name", "plain", "-O0", *flags)
    return run(folder / "plain.mln", inputs_of(model))


def runs_here(cpu):
    needs = {"x86-64-v2": "sse4_2", "x86-64-v3": "avx2", "znver4": "avx512_bf16"}
    return cpu_has(needs[cpu])


def run_artifact(built, folder, *flags, on=None):
    """With mln-run, here or on an emulated CPU. Gives the finished process."""
    inputs = [word for path in sorted((STORED / "0.1.0-variants/mixed").glob("input_*.npy")) for word in ("-i", path)]
    command = [MLN_RUN, "run", built.artifact, *inputs, "-o", folder, "--json", *flags]
    emulator = ["qemu-x86_64", "-cpu", on] if on else []
    return subprocess.run([*emulator, *command], capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return plain_outputs(MIXED, tmp_path_factory.mktemp("plain"), *BOUNDS)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    return Object(MIXED, tmp_path_factory.mktemp("fleet"), X86, *BOUNDS, "--cpu", ",".join(reversed(CPUS)))


def test_the_model_takes_the_steps_that_depend_on_the_cpu(fleet):
    assert {"UseWinograd", "UseBlockedAttention", "MultiplyCodes"} <= set(fleet.report["graph"]["steps"])
    assert {kernel["cpu"] for kernel in fleet.report["kernels"] if "DotProductTiling" in kernel["steps"]} == set(CPUS)


@pytest.mark.parametrize(
    ("cpu", "variant"),
    # The last three have AVX2, but lack what the system needs to save its registers, or a companion of it.
    [("Nehalem", 1), ("Haswell", 2), ("Haswell,-xsave", 1), ("Haswell,-fma", 1), ("Haswell,-bmi2", 1)],
)
def test_the_object_picks_the_best_variant_that_runs(fleet, expected, cpu, variant):
    call = fleet.call(cpu, inputs_of(MIXED), expected, [TOKENS])
    assert call.variant == variant
    assert_close(call.outputs, expected)


@pytest.mark.parametrize("cpu", CPUS)
def test_a_caller_may_ask_for_a_variant(fleet, expected, cpu):
    if not runs_here(cpu):
        pytest.skip(f"this machine cannot run code for {cpu}, and qemu has no AVX-512")
    limit = fleet.constant("VARIANT_" + cpu.upper().replace("-", "_"))
    call = fleet.call(None, inputs_of(MIXED), expected, [TOKENS], limit)
    assert call.variant == limit == CPUS.index(cpu) + 1
    assert_close(call.outputs, expected)


def test_asking_for_too_new_a_variant_gives_an_older(fleet, expected):
    assert fleet.call("Haswell", inputs_of(MIXED), expected, [TOKENS], limit=3).variant == 2


@pytest.mark.parametrize(
    ("on", "flags", "picked"),
    [("Haswell", [], "x86-64-v3"), ("Nehalem", [], "x86-64-v2"), ("Haswell", ["--cpu", "x86-64-v2"], "x86-64-v2")],
)
def test_the_artifact_picks_at_load(fleet, expected, tmp_path, on, flags, picked):
    done = run_artifact(fleet, tmp_path, *flags, on=on)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["cpu"] == picked
    assert_close([np.load(each["file"]) for each in result["outputs"]], expected)


def test_an_older_cpu_is_refused(fleet, tmp_path):
    assert fleet.start("core2duo", inputs_of(MIXED), [TOKENS]).returncode == UNSUPPORTED_CPU
    done = run_artifact(fleet, tmp_path, on="core2duo")
    assert done.returncode == 1
    error = json.loads(done.stderr)
    assert "it was built for x86-64-v2, x86-64-v3, znver4" in error["message"]
    assert "for x86-64-v2 it lacks sse4.1, sse4.2, popcnt" in error["hint"].splitlines()


def test_a_variant_that_is_not_there_is_refused(fleet, tmp_path):
    done = run_artifact(fleet, tmp_path, "--cpu", "haswell")
    assert done.returncode == 1
    assert 'has no variant for "haswell"' in json.loads(done.stderr)["message"]


def test_the_object_keeps_its_promises(fleet):
    assert fleet.undefined_symbols() <= {"memcpy", "memmove", "memset"}
    assert [name for name, (_, flags) in fleet.sections().items() if "SHF_WRITE" in flags] == []


def test_report_and_inspect_show_the_variants(fleet):
    assert fleet.report["target"]["cpus"] == CPUS
    found = result_of("inspect", fleet.artifact)
    assert found["target"]["cpus"] == CPUS
    assert ["avx2" in found["extensions"][cpu] for cpu in CPUS] == [False, True, True]
    assert re.search(r"^ *3 +znver4 .*avx512vnni", mlnc("inspect", fleet.artifact).stdout, re.MULTILINE)


def test_the_record_replays_to_the_same_object(fleet, tmp_path):
    record = fleet.folder / "net.record.json"
    assert fleet.record["format_version"] == 3
    Object(MIXED, tmp_path, X86, *BOUNDS, "--cpu", ",".join(CPUS), "--replay", record)
    assert (tmp_path / "net.o").read_bytes() == (fleet.folder / "net.o").read_bytes()
    failed = mlnc("build", MIXED, "-o", tmp_path, *BOUNDS, "--cpu", "x86-64-v3", "--replay", record, status=1)
    assert "--cpu " + ",".join(CPUS) in failed.stderr


@pytest.mark.parametrize("cpus", ["x86-64,x86-64-v3,x86-64-v4", "x86-64,x86-64-v3,znver4"])
def test_integer_results_are_equal_in_every_variant(tmp_path, cpus):
    """The graph suits the newest CPU, which has dot products of bytes or lacks them."""
    expected = plain_outputs(CODES, tmp_path)
    built = Object(CODES, tmp_path, X86, "--cpu", cpus)
    for cpu in ("qemu64", "Haswell", None):
        assert_close(built.call(cpu, inputs_of(CODES), expected).outputs, expected)


def test_arm_variants_agree(expected, tmp_path):
    built = Object(MIXED, tmp_path, ARM, *BOUNDS, "--cpu", "cortex-a53,neoverse-v1")
    for cpu, variant in [("cortex-a53", 1), ("cortex-a76", 1), ("max", 2)]:
        call = built.call(cpu, inputs_of(MIXED), expected, [TOKENS])
        assert call.variant == variant
        assert_close(call.outputs, expected)


def test_equal_packings_are_stored_once(tmp_path):
    """Both CPUs have the same vectors and the same dot products."""
    alone, both = (Object(CODES, tmp_path / cpus, X86, "--cpu", cpus) for cpus in ("znver4", "cascadelake,znver4"))
    assert both.report["target"]["cpus"] == ["cascadelake", "znver4"]
    assert both.report["weight_bytes"] == alone.report["weight_bytes"]


def test_verify_runs_each_variant():
    verdict = result_of("verify", CODES, "--cpu", ",".join(CPUS))
    assert verdict["cpus"] == [cpu for cpu in CPUS if runs_here(cpu)]
    assert verdict["cpus"] + verdict["skipped_cpus"] == CPUS


def test_a_manifest_lists_cpus_and_a_flag_overrides_it(tmp_path):
    lines = ['package.name = "net"', f'build.graph.model = "{CODES}"', 'target.cpus = ["haswell", "x86-64", "skylake"]']
    (tmp_path / "synps.toml").write_text("\n".join(lines))
    done = mlnc("build", tmp_path, "--json", "-O0")
    assert json.loads(done.stdout)["target"]["cpus"] == ["x86-64", "haswell"]
    assert "skylake gets no variant of its own, and runs the code for haswell" in done.stderr
    for flags, cpus in [(["--cpu", "x86-64-v2"], ["x86-64-v2"]), (["--target", ARM], ["generic"])]:
        assert result_of("build", tmp_path, "-O0", *flags)["target"]["cpus"] == cpus


@pytest.mark.parametrize(
    ("cpus", "message"),
    [
        ("x86-64-v3,haswel", 'did you mean "haswell"'),
        ("x86-64-v3,cortex-a76", "it is a CPU of the target aarch64-linux-gnu, and one build is for one target"),
        ("x86-64-v3,cortex-m4", "it is a CPU of the target thumbv7em-none-eabi"),
        ("x86-64-v3,x86-64-v3", '"x86-64-v3" is listed twice'),
        ("x86-64-v3,pentium3", "cannot run 64-bit code"),
    ],
)
def test_bad_lists_are_refused(tmp_path, cpus, message):
    (tmp_path / CODES.name).symlink_to(CODES)
    refused = refusal(tmp_path / CODES.name, "--cpu", cpus)
    assert refused.startswith("--cpu: error: ")
    assert message in refused


def test_native_is_only_for_this_architecture(tmp_path):
    done = mlnc("build", CODES, "-o", tmp_path, "--target", ARM, "--cpu", "native", status=1)
    assert "this machine's CPU, which is of another architecture" in done.stderr


def test_each_variant_is_verified_beside_the_gpu():
    flags = ["--dim", "batch=1..8", "--device", "cuda-sim", "--cpu", "x86-64,x86-64-v2", "--json"]
    assert json.loads(mlnc("verify", STORED / "kept.onnx", *flags).stdout)["cpus"] == ["x86-64", "x86-64-v2"]


def test_kernels_align_their_stack_to_their_vectors(tmp_path):
    """Requantisation keeps more constants than AVX2 has registers for."""
    mlnc("build", CODES, "-o", tmp_path, "--cpu", "x86-64-v3", "--emit", "asm")
    moves = re.findall(r"vmov(\w+)\s+%ymm\d+, -?\d*\(%r[sb]p\)", (tmp_path / "codes.s").read_text())
    assert moves
    assert set(moves) <= {"aps", "apd", "dqa"}
