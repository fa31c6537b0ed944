"""Building for CUDA from the command line."""

import json
import subprocess

import numpy as np
import onnx_text
import pytest
from command import assert_close, build, mlnc, random, record_of, refusal, report_of, result_of, run

DENSE = "(float[4, 8] x) => (float[4, 8] y) { [first] a = Exp(x) [second] b = Softmax(a) [third] y = Tanh(b) }"
SCAN = "(float[99] x) => (float[99] y) <int64 zero = {0}> { [first] a = Exp(x) [scan] y = CumSum(a, zero) }"


def model(folder, graph=DENSE, opset=17):
    """Each node's label becomes its module."""
    net = onnx_text.parse(graph, opset)
    for node in net.graph.node:
        node.name = f"/{node.name}/{node.op_type}"
    return onnx_text.save(net, folder / "net.onnx")


def manifest(folder, *lines):
    model(folder)
    start = ['package.name = "net"', 'build.graph.model = "net.onnx"']
    (folder / "synps.toml").write_text("\n".join([*start, *lines]))
    return folder / "synps.toml"


def backend(path, **keys):
    return "\n".join(f'policies."{path}".backend.{key} = {json.dumps(value)}' for key, value in keys.items())


def test_a_mixed_manifest_is_simulated_and_reported(tmp_path):
    x = random(4, 8)
    expected = run(build(model(tmp_path)), [x])
    plan = manifest(
        tmp_path,
        'target.cuda = "sm_90"',
        backend("model", device="cuda", ordinal=1),
        backend("model.second", device="local"),
    )
    summary = mlnc("build", plan, "--simulate", "--name", "model", "--dump-passes", tmp_path / "dumps").stderr
    artifact = tmp_path / "build/model.mln"
    assert_close(run(artifact, [x]), expected)
    assert "2 of 3 calls on cuda-sim (sm_90)" in summary
    assert '"/first/Exp" is copied to the host: 128 bytes' in summary
    assert summary in mlnc("inspect", artifact).stdout
    assert "on cuda" in next((tmp_path / "dumps").glob("*-placement.ir")).read_text()

    report = report_of(artifact)
    entry = report["entrypoints"][0]
    assert (report["target"]["cuda"], report["target"]["ordinal"]) == ("sm_90", 1)
    assert [call["device"] for call in entry["calls"]] == ["cuda", "local", "cuda"]
    assert entry["transfers"] == [
        {"value": "/first/Exp", "direction": "device_to_host", "bytes": 128},
        {"value": "/second/Softmax", "direction": "host_to_device", "bytes": 128},
    ]
    assert result_of("inspect", artifact)["entrypoints"][0]["inputs"][0]["device"] == "cuda"


@pytest.mark.parametrize("device", ["local", "cuda-sim"])
def test_bench_writes_what_its_last_run_gave(tmp_path, device):
    graph = "(float[5] x) => (float[5] y, int64[1, K] z) { a = Softmax(x) y = Add(a, x) r = Relu(x) z = NonZero(r) }"
    artifact, x = build(model(tmp_path, graph), "--device", device), np.float32([1, -1, 0, 2, -3])
    np.save(tmp_path / "x.npy", x)
    mlnc("bench", artifact, "-i", tmp_path / "x.npy", "--runs", 2, "-o", tmp_path / "out")
    outputs = [np.load(path) for path in sorted(tmp_path.glob("out/*"))]
    assert_close(outputs, [np.exp(x) / np.exp(x).sum() + x, np.int64([[0, 3]])])


def test_the_summary_says_what_fell_back(tmp_path):
    summary = mlnc("build", model(tmp_path, SCAN), "--device", "cuda", "-o", tmp_path).stderr
    assert '"/scan/CumSum" falls back to the CPU: CUMSUM' in summary


@pytest.mark.parametrize(("dtype", "tolerance"), [("f32", 1e-5), ("f16", 2e-3)])
def test_attention_is_one_launch_that_agrees_with_the_cpu(tmp_path, dtype, tolerance):
    graph = """(float[1, 2, 37, 24] q, float[1, 2, 71, 24] k, float[1, 2, 71, 24] v, float[37, 71] mask)
               => (float[1, 37, 2, 24] y) { a = Attention(q, k, v, mask) y = Transpose<perm = [0, 2, 1, 3]>(a) }"""
    inputs = [random(1, 2, 37, 24), random(1, 2, 71, 24), random(1, 2, 71, 24, seed=1), random(37, 71)]
    inputs[3][1] = inputs[3][2, :66] = -np.inf
    expected = run(build(model(tmp_path, graph, opset=23)), inputs)
    artifact = build(tmp_path / "net.onnx", "--device", "cuda-sim", "--dtype", dtype)
    assert_close(run(artifact, inputs), expected, tolerance)
    ptx = artifact.with_suffix(".ptx").read_text()
    assert ptx.count(".entry") == 1
    assert ("mma.sync" in ptx) == (dtype == "f16")


def test_a_weight_that_does_not_fit_f16_is_named(tmp_path):
    graph = "(float[3, 2] x) => (float[3, 2] y) <float[2, 2] w = {1, 2, 3, 70000}> { [dense] y = MatMul(x, w) }"
    message = refusal(model(tmp_path, graph), "--dtype", "f16")
    assert 'a weight of "model.dense' in message
    assert "too large for f16" in message
    build(tmp_path / "net.onnx", "--dtype", "bf16")


def test_the_device_flag_overrides_the_manifest(tmp_path):
    artifact = build(manifest(tmp_path, backend("model", device="cuda")), "--device", "local")
    assert not artifact.with_suffix(".ptx").exists()
    assert "device" not in artifact.with_suffix(".report.json").read_text()
    assert record_of(artifact)["format_version"] == 1
    assert "has no effect" in mlnc("build", model(tmp_path), "--simulate", "-o", tmp_path).stderr


@pytest.mark.parametrize(
    ("lines", "flags", "words"),
    [
        ([], ["--device", "cuda-sym"], ["--device cuda-sym is not supported", 'did you mean "cuda-sim"']),
        ([], ["--device", "gpu"], ['did you mean "cuda"']),
        ([], ["--dtype", "f64"], ["--dtype f64 is not supported", "f32, f16, bf16"]),
        ([], ["--cuda", "sm_70"], ['"sm_70" is not supported']),
        (['target.cuda = "80"'], [], ["synps.toml:3:", "sm_75, sm_80"]),
        (['passes.disable = ["precision"]'], [], ["synps.toml:3:", "cannot be disabled"]),
        (
            [backend("model", device="cuda"), backend("model.first", device="cuda-sim")],
            [],
            ["synps.toml:4:", "on line 3", "--simulate"],
        ),
        (
            [backend("model", device="cuda", ordinal=0), backend("model.first", ordinal=1)],
            [],
            ["synps.toml:5:", "different ordinals", "on line 4"],
        ),
    ],
)
def test_refusals(tmp_path, lines, flags, words):
    message = refusal(manifest(tmp_path, *lines), *flags)
    assert [word for word in words if word not in message] == [], message


def test_a_simulated_record_replays_for_cuda_but_not_for_another_architecture(tmp_path):
    net, record = model(tmp_path), tmp_path / "record.json"
    build(net, "--device", "cuda-sim").with_suffix(".record.json").rename(record)
    direct = build(net, "--device", "cuda").read_bytes()
    replayed = build(net, "--device", "cuda", "--replay", record, "--emit", "ll")
    assert replayed.read_bytes() == direct
    assert ".target sm_80" in replayed.with_suffix(".ptx").read_text()
    assert "nvptx64" in replayed.with_suffix(".device.ll").read_text()
    assert "add --cuda sm_80" in refusal(net, "--device", "cuda", "--cuda", "sm_90", "--replay", record)


@pytest.mark.parametrize("flags", [[], ["-O0"], ["--dtype", "f16"]])
def test_verify_compares_with_the_cpu(tmp_path, flags):
    assert "the -O0 build for the CPU" in mlnc("verify", model(tmp_path), "--device", "cuda-sim", *flags).stdout


def test_verify_does_not_take_a_missing_gpu_for_a_mismatch(tmp_path):
    done = mlnc("verify", manifest(tmp_path, backend("model", device="cuda", ordinal=999)), status=1)
    assert done.stdout == ""
    assert "verifies without a GPU" in done.stderr


def test_opt_schedules_for_the_kernels_device(tmp_path):
    (tmp_path / "k.ir").write_text(
        "kernel k(x: f32[9999], output y: f32[9999]) on cuda { map i in 0..9999 { y[i] = x[i] } }"
    )
    assert "grid_x" in mlnc("opt", tmp_path / "k.ir", "--schedule", "--cuda", "sm_90").stdout


@pytest.mark.parametrize("compiler", [["cc", "-std=c99", "-xc"], ["c++", "-std=c++11", "-xc++"]])
def test_the_header_agrees_with_the_object(tmp_path, compiler):
    folder = build(manifest(tmp_path, backend("model.first", device="cuda"))).parent
    (tmp_path / "main.c").write_text("""
        #include <string.h>
        #include "model.h"
        int main(void) {
            static mln_context context;
            const mln_device_code* code = &model_device_code;
            const char* ptx = (const char*)code->image;
            return !(MODEL_FORWARD_INPUT_X_ON_DEVICE && !MODEL_FORWARD_OUTPUT_Y_ON_DEVICE && MODEL_FORWARD_WAITS &&
                     model_forward_device_workspace_bytes(&context, NULL) == MODEL_FORWARD_DEVICE_WORKSPACE_BYTES &&
                     code->weight_bytes == MODEL_DEVICE_WEIGHT_BYTES && strlen(ptx) == code->image_bytes &&
                     code->kernel_count == 1 && strstr(ptx, code->kernels[0].name));
        }""")
    flags = ["-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{folder}", "-o", tmp_path / "main"]
    subprocess.run([*compiler, *flags, tmp_path / "main.c", "-xnone", folder / "model.o"], check=True)
    subprocess.run([tmp_path / "main"], check=True)
    imports = subprocess.check_output(["nm", "-uj", folder / "model.o"], text=True).split()
    assert set(imports) <= {"memcpy", "memmove", "memset"}
