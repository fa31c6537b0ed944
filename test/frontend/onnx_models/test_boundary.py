"""Model files through the command line: their names, manifests, dimensions, frozen inputs and state."""

import subprocess

import numpy as np
import pytest
from command import assert_close, build, mlnc, random, refusal, result_of, run

from bench.mlnc import PROGRAM


@pytest.mark.parametrize(
    ("file", "name"), [("int.onnx", "int"), ("3d-net.v2.ONNX", "_3d_net_v2"), ("main", "main"), ("mln.tflite", "mln")]
)
def test_any_file_name_gives_an_object_that_links(onnx_case, tmp_path, file, name):
    onnx_case("g (float[2] x) => (y) { y = Neg(x) }").path.rename(tmp_path / file)
    subprocess.run([PROGRAM, "build", file], cwd=tmp_path, check=True)
    (tmp_path / "caller.c").write_text(f"""#include "build/{name}.h"
        int main(void) {{
            static _Alignas(MLN_ALIGNMENT) char workspace[4096];
            mln_context context = {{sizeof context}};
            float x[2] = {{1, -2}}, y[2];
            const void* inputs[] = {{x}};
            void* outputs[] = {{y}};
            return {name}_init(&context) || {name}_forward(&context, 0, inputs, outputs, 0, workspace) || y[1] != 2;
        }}""")
    subprocess.run(["cc", "caller.c", f"build/{name}.o", "-o", "caller"], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "caller"], check=True)


def test_dimensions_may_be_named_as_anything_in_the_ir(onnx_case, tmp_path):
    names = ["i", "input", "result", "min", "in", "v1", "parallel", "batch size", "found0", "first", "sum", "index"]
    ports = ", ".join(f"float[a{k}, b{k}, c{k}] x{k}" for k in range(4))
    nodes = " ".join(f"h{k} = MatMul(x{k}, w) y{k} = Softmax(h{k})" for k in range(4))
    case = onnx_case(f"g ({ports}) => (y0, y1, y2, y3) {{ {nodes} }}", w=random(3, 5))

    with case.edited() as model:
        axes = [axis for x in model.graph.input for axis in x.type.tensor_type.shape.dim]
        for axis, name in zip(axes, names, strict=True):
            axis.dim_param = name
    flags = [word for name in names for word in ("--dim", f"{name}=..7")]
    case.check([random(2, k + 1, 3) for k in range(4)], flags=[*flags, "--dump-passes", tmp_path / "dumps"])
    for dump in (tmp_path / "dumps").glob("*.ir"):
        assert mlnc("opt", dump).stdout == dump.read_text()


def test_past_may_be_empty_and_the_mask_follows_it(onnx_case):
    case = onnx_case("""g (float[past, 2] old, float[1, 2] new, float[total, 1] mask) => (y) {
        all = Concat<axis = 0>(old, new) y = Mul(all, mask) }""")
    with case.edited() as model:
        model.graph.input[2].type.tensor_type.shape.dim[0].dim_param = "past + 1"
    case.check(*([random(n, 2), random(1, 2), random(n + 1, 1)] for n in (0, 5)), flags=["--dim", "past=0..5"])


def test_outputs_that_are_not_computed(onnx_case):
    case = onnx_case("g (float[2] x, int64 unused) => (x, w, y, y) { y = Neg(x) }", w=random(20))
    x = random(2)
    assert_close(run(build(case.path), [x, np.int64(0)]), [x, random(20), -x, -x])


def test_model_without_inputs(onnx_case):
    case = onnx_case("g (int64 n) => (y) { y = Range(zero, n, one) }", zero=np.int64(0), one=np.int64(1))
    assert_close(run(build(case.path, "--value", "n=4"), []), [np.arange(4)])
    assert_close(run(build(case.path, "--value", "n=0"), []), [np.arange(0)])


@pytest.mark.parametrize("kind", ["bool", "uint8", "int16", "uint32", "uint64", "float16", "double"])
def test_run_and_bench_take_every_type_and_size(onnx_case, kind):
    case = onnx_case(f"g ({kind} a, {kind}[n, 2] b) => (c, d) {{ c = Identity(a) d = Transpose(b) }}")
    artifact = build(case.path, "--dim", "n=0..3")
    for rows in (0, 3):
        a, b = random(dtype=kind), random(rows, 2, dtype=kind)
        assert_close(run(artifact, [a, b]), [a, b.T], tolerance=0)
        timed = result_of("bench", artifact, "--dim", f"n={rows}", "--runs", 1)
        assert timed["dimensions"] == {"n": rows}


def test_bfloat16_passes_through_npy_as_float32(onnx_case):
    artifact = build(onnx_case("g (bfloat16[3] x) => (y) { y = Neg(x) }").path)
    assert_close(run(artifact, [np.float32([1.5, -2, 1.001])]), [np.float32([-1.5, 2, -1])], tolerance=0)


def test_manifest_freezes_inputs_and_feeds_state_back(onnx_case, tmp_path):
    case = onnx_case("""g (float[a, b] h, float[a, b] x, float decay) => (next, y) {
        old = Mul(h, decay) next = Add(old, x) y = Neg(next) }""")
    manifest = case.manifest('[inputs.x]\nshape = [1, 3]\n[inputs.decay]\nvalue = 0.5\n[state]\nh = "next"')
    h = np.zeros((1, 3), np.float32)
    for step in range(12):
        x = random(1, 3, seed=step)
        h = h * 0.25 + x
        (tmp_path / f"steps/{step}").mkdir(parents=True)
        np.save(tmp_path / f"steps/{step}/input_0.npy", x)
        np.save(tmp_path / f"steps/{step}/output_0.npy", -h)
    mlnc("verify", manifest, "--samples", tmp_path / "steps", "--value", "decay=0.25")
    mlnc("verify", manifest, "--samples", tmp_path / "steps", status=1)


def test_policies_address_the_modules_of_a_model_file(onnx_case, tmp_path):
    case = onnx_case('g (float[n, 3] x) => (y) { ["/head/MatMul"] h = MatMul(x, w) y = Softmax(h) }', w=random(3, 5))
    manifest = case.manifest('[dimensions]\nn = 2\n[policies."model.head"]\nexact = true')
    mlnc("build", manifest, "--dump-passes", tmp_path / "dumps")
    exact = [line for line in (tmp_path / "dumps/00-load.ir").read_text().splitlines() if "exact" in line]
    assert any("/head/MatMul" in line for line in exact)
    assert not any("SOFTMAX" in line for line in exact)
    assert 'did you mean "model.head"?' in refusal(case.manifest('[dimensions]\nn = 2\n[policies."model.haed"]'))


def test_warnings_are_printed(onnx_case, tmp_path):
    case = onnx_case("g (float[1, 3] x) => (y) { y = Neg(x) }")
    assert mlnc("build", case.path, "-o", tmp_path, "--shape", "x=2x3").stderr.startswith('warning: input "x"')
