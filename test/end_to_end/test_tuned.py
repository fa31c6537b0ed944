"""Builds that take their kernels' steps from a tuned file."""

import json

import pytest
from command import assert_close, mlnc, random, refusal, run
from tuned_builds import CPU, INPUTS, NO_SUCH_LOOP, OUTPUTS, build, manifest, retuned, save, two_kernels, write


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    return build(two_kernels(folder), folder)


@pytest.fixture
def tuned(plain, tmp_path):
    return write(tmp_path / "tuned.json", retuned(plain))


def test_kernels_take_the_files_steps_and_the_record_replays_without_it(plain, tuned, tmp_path):
    package = manifest(tmp_path, 'passes.tuned = "tuned.json"')
    built = build(package, tmp_path / "a")
    assert built.steps == [steps[:-1] for steps in plain.steps]
    assert built.messages == "2 of 2 kernels take tuned steps\n"
    assert built.tuning() == {"from_file": plain.names}
    assert "tuning" not in plain.report
    assert_close(run(built.artifact, INPUTS), OUTPUTS)
    mlnc("verify", package, "--cpu", CPU)

    tuned.write_text("neither of these reads it")
    replayed = build(package, tmp_path / "b", "--replay", built.folder / "net.record.json")
    assert (replayed.code, replayed.messages) == (built.code, "")
    assert build(package, tmp_path / "b", "-O0").steps == [[], []]
    assert build(package, tmp_path / "b", "--no-tuned").code == plain.code != built.code
    assert "tuned.json:1:" in refusal(package / "synps.toml")


def test_unchanged_kernels_keep_their_steps_after_an_edit(plain, tuned, tmp_path):
    edited = two_kernels(tmp_path, "Exp")
    built = build(edited, tmp_path, "--tuned", tuned)
    assert built.steps == [plain.steps[0][:-1], build(edited, tmp_path).steps[1]]
    assert built.tuning() == {"from_file": plain.names[:1], "untuned": built.names[1:], "stale": plain.names[1:]}
    assert built.messages.splitlines() == [
        "1 of 2 kernels take tuned steps",
        f"  not tuned: {built.names[1]}",
        f"  stale entries, which match no kernel: {plain.names[1]}",
    ]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (NO_SUCH_LOOP, "LoopTiling(map #999; tile_size = 3), does not apply: there is no element #999"),
        ({"transformation_type": "LoopTilling", "subgraph": {}}, 'no transformation is called "LoopTilling"'),
        ({"transformation_type": "RPCNodeTransform", "subgraph": {}}, "it needs a cache"),
    ],
)
def test_a_kernel_whose_step_does_not_apply_falls_back(plain, tmp_path, step, words):
    record = retuned(plain)
    record["kernels"][1]["steps"].append(step)
    built = build(two_kernels(tmp_path), tmp_path, "--tuned", write(tmp_path / "tuned.json", record))
    assert built.steps == [plain.steps[0][:-1], plain.steps[1]]
    assert built.tuning() == {"from_file": plain.names[:1], "rejected": plain.names[1:]}
    assert f"step {len(plain.steps[1])} of kernel {plain.names[1]}" in built.messages
    assert words in built.messages


def test_only_the_manifests_file_may_be_missing(plain, tmp_path):
    built = build(manifest(tmp_path, 'passes.tuned = "tuned.json"'), tmp_path)
    assert built.code == plain.code
    assert "tuned.json does not exist yet" in built.messages
    assert "absent.json" in refusal(tmp_path / "net.onnx", "--tuned", tmp_path / "absent.json")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--cpu", "x86-64-v3"], f"--cpu {CPU}"),
        (["--target", "aarch64-linux-gnu"], "--no-tuned"),
        (["-O0"], "-O0 takes none"),
    ],
)
def test_refusals(tuned, tmp_path, flags, words):
    assert words in refusal(two_kernels(tmp_path), "--tuned", tuned, *flags)


def test_each_cpu_takes_its_own_steps(plain, tuned, tmp_path):
    model, cpus = two_kernels(tmp_path), f"{CPU},x86-64-v3"
    built = build(model, tmp_path / "both", "--tuned", tuned, cpus=cpus)
    newer = build(model, tmp_path, cpus="x86-64-v3")
    assert built.steps == [steps[:-1] for steps in plain.steps] + newer.steps
    assert {kernel["cpu"] for kernel in built.report["tuning"]["untuned"]} == {"x86-64-v3"}
    alone = build(model, tmp_path, "--tuned", built.folder / "net.record.json")
    assert (alone.steps, alone.tuning()) == (built.steps[:2], {"from_file": plain.names})


def test_versions_follow_the_builds_hot_sizes(tmp_path):
    model, bounded = two_kernels(tmp_path, rows="n"), ["--dim", "n=..9"]
    old = build(model, tmp_path / "old", *bounded, "--hot", "n=2")
    new = build(model, tmp_path / "new", *bounded, "--hot", "n=5")
    built = build(model, tmp_path, *bounded, "--hot", "n=5", "--tuned", old.folder / "net.record.json")
    assert built.steps == new.steps != old.steps
    assert built.tuning() == {"from_file": new.names}


def test_a_weight_that_has_become_shared_is_still_stored_once(tmp_path):
    w = random(64, 64)
    first = save(tmp_path / "first", "(float[9, 64] a) => (float[9, 64] x) { x = MatMul(a, w) }", w=w)
    ports = "(float[9, 64] a, float[1, 64] b) => (float[9, 64] x, float[1, 64] y)"
    both = save(tmp_path, ports + " { x = MatMul(a, w) y = MatMul(b, w) }", w=w)
    built = build(both, tmp_path, "--tuned", build(first, first.parent).folder / "net.record.json")
    assert "they lack InterleaveConstant" in built.messages
    assert built.report["weight_bytes"] < 2 * w.nbytes
    again = build(both, tmp_path / "again", "--tuned", tmp_path / "net.record.json")
    assert (again.code, again.tuning()) == (built.code, {"from_file": built.names})


def test_gpu_kernels_take_tuned_steps_for_their_architecture(tmp_path):
    model, device = two_kernels(tmp_path), ["--device", "cuda-sim"]
    simple = build(model, tmp_path / "simple", *device, "-O0")
    record = simple.record | {"kernels": [simple.record["kernels"][0] | {"steps": []}, simple.record["kernels"][1]]}
    built = build(model, tmp_path, *device, "--tuned", write(tmp_path / "tuned.json", record))
    assert (built.steps, built.tuning()) == ([[], simple.steps[1]], {"from_file": simple.names})
    assert_close(run(built.artifact, INPUTS), OUTPUTS)
    flags = [*device, "--cpu", CPU, "--cuda", "sm_90", "--tuned", tmp_path / "tuned.json"]
    assert "--cuda sm_80" in refusal(model, *flags)


def test_the_summary_leaves_the_json_report_alone(tuned, tmp_path):
    done = mlnc("build", two_kernels(tmp_path), "-o", tmp_path, "--cpu", CPU, "--tuned", tuned, "--json")
    assert len(json.loads(done.stdout)["tuning"]["from_file"]) == 2
