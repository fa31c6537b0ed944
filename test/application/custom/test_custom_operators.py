"""Operators that providers supply to ONNX, TFLite, Circle and SDK models, from the command line."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mln
import numpy as np
import pytest
from command import assert_close, build, mlnc, random, refusal, report_of, result_of, run
from emulated import ARM, CORTEX_M, X86, Object, needs_cases, needs_qemu

from bench.mlnc import CASES, ROOT

onnx = pytest.importorskip("onnx", reason="these tests need ONNX, which `tools/check --hub` installs")

HERE = Path(__file__).parent
IN_C = f'build.native.c = {{ toolchain = "c", sources = ["{HERE}/operators.c"], exports = ["Flip"] }}'
IN_CPP = f'build.native.cpp = {{ toolchain = "cpp", sources = ["{HERE}/operators.cpp"], exports = ["echo", "shift"] }}'
WEIGHTS = {"w": random(32, 32) / 4, "scale": random(32, seed=1), "bias": random(32, seed=2)}
N = ("--dim", "n=..9")

# Its neighbours would be fused, viewed and overlaid, and its weights packed, if it were any other operator.
NETWORK = """(float[n, 32] x) => (float[n, 64] y, int64[n] positive) {
    a = MatMul(x, w)
    t = Transpose(a)
    f = test.Flip(t)
    b = Transpose(f)
    c, positive = test.Affine<alpha = 3>(b, scale, bias)
    d, unused = test.Affine(c, "", bias)
    flipped = test.Flip(w)
    e = MatMul(d, flipped)
    g = test.Flip(e)
    y = Concat<axis = 1>(g, c)
}"""
FLIP = "(float[3, 5] x) => (float[3, 5] y) { y = test.Flip(x) }"
AFFINE = """(float[n, 5] x, float[m] b) => (float[n, 5] y, int64[n] p) {
    f = test.Flip(x)
    y, p = test.Affine<alpha = 3>(f, , b)
}"""


def flip(array):
    return array.ravel()[::-1].reshape(array.shape)


def network(x):
    w, scale, bias = WEIGHTS.values()
    c = 3 * flip((x @ w).T).T * scale + bias
    return [np.concatenate([flip((c + bias) @ flip(w)), c], axis=1), (c > 0).sum(axis=1)]


def affine(x, bias):
    y = 3 * flip(x) + bias
    return [y, (y > 0).sum(axis=1)]


def package(folder, *lines):
    (folder / "synps.toml").write_text("\n".join(['package.name = "net"', *lines]))
    return folder / "synps.toml"


def with_cpp_provider(folder):
    (folder / "shift.txt").write_text("0.5")
    return [IN_CPP, 'assets."shift.txt" = "shift.txt"']


def onnx_package(folder, graph, lines=(IN_C,), **attributes):
    """The attributes go to the first node."""
    net = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17, "test" : 1]> net {graph}')
    net.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in WEIGHTS.items())
    net.graph.node[0].attribute.extend(onnx.helper.make_attribute(*each) for each in attributes.items())
    onnx.save(net, folder / "net.onnx")
    return package(folder, 'build.graph.model = "net.onnx"', *lines)


def calls_of(artifact):
    return report_of(artifact)["entrypoints"][0]["calls"]


@pytest.mark.parametrize("flags", [(), ("-O0",), ("--cpu", "x86-64-v2,x86-64-v3")])
def test_an_onnx_model_agrees_with_numpy_at_any_size(tmp_path, flags):
    artifact = build(onnx_package(tmp_path, NETWORK), *N, "--target", X86, *flags)
    for x in (random(1, 32), random(7, 32)):
        assert_close(run(artifact, [x]), network(x))


def test_a_record_replays_and_a_dump_reads_back(tmp_path):
    manifest = onnx_package(tmp_path, NETWORK)
    first = build(manifest, *N, "--dump-passes", tmp_path / "dumps")
    before, record = first.read_bytes(), shutil.copy(first.with_suffix(".record.json"), tmp_path)
    assert build(manifest, *N, "--replay", record).read_bytes() == before

    loaded = tmp_path / "dumps/00-load.ir"
    assert 'code = "test.Affine", options = "alpha = i64[3]", takes = "f32, f32, f32"' in loaded.read_text()
    assert 'takes = "f32, none, f32", gives = "f32, i64", ranks = [2, 1], extents = [n, 32, n]' in loaded.read_text()
    assert mlnc("opt", loaded).stdout == loaded.read_text()
    onnx_package(tmp_path, NETWORK.replace("alpha = 3", "alpha = 4"))
    assert "the record is of another graph" in refusal(manifest, *N, "--replay", record)


def test_the_profile_and_the_inspection_show_it(tmp_path):
    manifest = onnx_package(tmp_path, FLIP)
    assert "custom_test_Flip" in mlnc("bench", build(manifest), "--runs", "1", "--profile", "--json").stdout
    operators = result_of("inspect", manifest)["operators"]
    assert operators == [{"name": "test.Flip", "count": 1, "supported": True}]


def test_on_a_gpu_it_stays_on_the_host(tmp_path):
    artifact = build(onnx_package(tmp_path, NETWORK), *N, "--device", "cuda-sim")
    assert_close(run(artifact, [random(7, 32)]), network(random(7, 32)))
    calls = calls_of(artifact)
    assert [call["device"] == "local" for call in calls] == [call["kernel"].startswith("custom_") for call in calls]
    assert "test.Flip is a provider's code" in mlnc("inspect", artifact).stdout


@pytest.mark.parametrize("flags", [(), ("--dtype", "f16"), ("--format", "q8"), ("--dtype", "i8", "--calibration")])
def test_it_keeps_its_types_under_a_policy_and_verifies(tmp_path, flags):
    (tmp_path / "samples").mkdir()
    np.save(tmp_path / "samples/x.npy", x := random(7, 32))
    flags = [*flags, tmp_path / "samples"] if "--calibration" in flags else flags
    mlnc("verify", onnx_package(tmp_path, NETWORK), "--dim", "n=7", "-o", tmp_path / "build", *flags)
    assert_close(run(tmp_path / "build/net.mln", [x])[:1], network(x)[:1], 0.05 if flags else 1e-5)


def test_it_runs_in_branches_and_loops(tmp_path):
    graph = """(float[n, 32] x, int64 turns, bool flag) => (float[n, 32] y) {
        y = Loop(turns, "", x) <body = turn (int64 i, bool on, float[n, 32] v) => (bool still, float[n, 32] next) {
            still = Identity(on)
            next = If(flag) <then_branch = a () => (float[n, 32] p) { f = test.Flip(v) p, q = test.Affine(f, , bias) },
                             else_branch = b () => (float[n, 32] r) { r = RandomNormalLike(v) }>
        }>
    }"""
    artifact, x, bias = build(onnx_package(tmp_path, graph), *N), random(3, 32), WEIGHTS["bias"]
    assert_close(run(artifact, [x, np.array(2), np.array(True)]), [flip(flip(x) + bias) + bias])
    assert_close(run(artifact, [x, np.array(3), np.array(False)]), [flip(x)])


def test_graphs_that_share_an_artifact_share_the_slots(tmp_path):
    onnx_package(tmp_path, AFFINE)
    (tmp_path / "net.onnx").rename(tmp_path / "first.onnx")
    onnx_package(tmp_path, FLIP)
    graphs = ['build.graph.a.model = "net.onnx"', 'build.graph.b.model = "first.onnx"']
    artifact, x = build(package(tmp_path, *graphs, IN_C), *N, "--dim", "m=5"), random(3, 5)
    assert_close(run(artifact, [x]), [flip(x)])
    assert "#define MODEL_OPERATOR_COUNT 2" in artifact.with_suffix(".h").read_text()


def test_a_rule_computes_with_open_extents_and_known_values(tmp_path):
    graph = "(float[n] x) => (float[k] y) { s = Shape(x) y = test.Cycle<cut = 4>(x, s) }"
    artifact = build(onnx_package(tmp_path, graph), *N)
    for x in (random(2), random(7)):
        assert_close(run(artifact, [x]), [np.tile(x, len(x))[:-4]])
    assert "negative" in run(artifact, [random(1)], status=1)


def test_what_a_rule_requires_and_what_an_operator_refuses_reach_the_caller(tmp_path):
    artifact = build(onnx_package(tmp_path, AFFINE), *N, "--dim", "m=..9")
    assert "the columns and the biases differ" in run(artifact, [random(2, 5), random(4)], status=1)
    message = run(artifact, [random(2, 5) * np.nan, random(5)], status=1)
    assert 'the operator test.Affine failed in node "y": it met a NaN' in message
    assert "the columns and the biases differ: 5 and 4" in refusal(tmp_path / "synps.toml", *N, "--dim", "m=4")


def test_eight_sessions_call_it_at_once_and_each_gets_its_own_failure(tmp_path):
    graph = """(float[n, 5] x, float[n, 5] z, float[5] b) => (float[n, 5] y, float[n, 5] u) {
        s = test.Shift(x)
        y, p = test.Affine<alpha = 3>(s, , b)
        u, q = test.Affine(z, , b)
    }"""
    model = mln.Model(build(onnx_package(tmp_path, graph, [IN_C, *with_cpp_provider(tmp_path)]), "--dim", "n=..4096"))

    def work(seed):
        session, x, b = mln.Session(model, threads=1), random(4096 - seed, 5, seed=seed), random(5, seed=seed)
        spoilt, node = ([x * np.nan, x, b], "y") if seed % 2 else ([x, x * np.nan, b], "u")
        for _ in range(50):
            assert_close(list(session.run([x, x, b]).values()), [3 * (x + 0.5) + b, x + b])
            with pytest.raises(mln.Error, match=f'in node "{node}": it met a NaN'):
                session.run(spoilt)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, range(8)))


def test_every_kind_of_attribute_arrives(tmp_path):
    table = onnx.numpy_helper.from_array(np.array([[1.5, -np.inf]], np.float16))
    given = {"a": -(2**63), "b": 0.1, "c": b'"\0\xff\\', "d": [1, 2], "e": [np.nan], "f": ["7", "8"], "g h": table}
    manifest = onnx_package(tmp_path, "() => (double[k] y) { y = test.Echo() }", with_cpp_provider(tmp_path), **given)
    expected = [-(2.0**63), np.float32(0.1), 34, 0, 255, 92, 1, 2, np.nan, 7, 8, 1.5, -np.inf, 1, 2]
    np.testing.assert_array_equal(run(build(manifest), [])[0], expected)


def test_an_operator_in_cpp_has_its_providers_assets_and_may_throw(tmp_path):
    graph, x = "(float[3] x) => (float[3] y) { s = test.Shift(x) y = test.Flip(s) }", random(3)
    lines = [IN_C, *with_cpp_provider(tmp_path)]
    mlnc("verify", onnx_package(tmp_path, graph, lines, times=4.0), "-o", tmp_path / "build")
    assert_close(run(tmp_path / "build/net.mln", [x]), [flip(x + 2)])
    assert "it cannot go back" in run(build(onnx_package(tmp_path, graph, lines, times=-1)), [x], status=1)


def test_a_tflite_operator_gets_its_options_and_its_codes_scales(tmp_path):
    pytest.importorskip("ai_edge_litert", reason="this test needs LiteRT, which `tools/check --hub` installs")
    from tflite_writer import F32, Model, Type

    model = Model(tmp_path)
    graph = model.main
    x, codes = graph.input(F32, 2, 3), graph.input(Type("int8", 0.25, -3), 4)
    graph.add("TANH", [graph.add("test.Flip", [x])])
    graph.add("test.Echo", [None, codes], to=Type("float64"), custom_options=[0, 200, 7])
    manifest = package(tmp_path, f'build.graph.model = "{model.save().name}"', IN_C, *with_cpp_provider(tmp_path))
    assert_close(run(build(manifest), graph.feed), [np.tanh(flip(graph.feed[0])), np.array([0, 200, 7, 0.25, -3])])


@needs_cases
def test_the_shared_circle_case_builds_only_with_a_provider(tmp_path):
    model = shutil.copy(CASES / "models/circle_custom_operator/model.circle", tmp_path)
    assert 'provider can supply it, as an operator called "BatchMatMulV2"' in refusal(model)
    artifact = build(package(tmp_path, 'build.graph.model = "model.circle"', IN_C))
    # The operator is in a loop that counts on for as long as the count is 10, and only the count is returned.
    assert_close(run(artifact, [np.array(10, np.int32), random(2, 3)]), [np.array(11, np.int32)])
    assert any(call["kernel"].startswith("custom_BatchMatMulV2") for call in calls_of(artifact))


def test_a_package_states_results_and_the_rule_checks_them(tmp_path, monkeypatch):
    graph = f'build.graph = {{ toolchain = "cpp", sources = ["{HERE}/graph.cpp"], exports = ["graph"] }}'
    flags, inputs = [*N, "--dim", "m=..9"], [random(7, 5), random(5)]
    artifact = build(package(tmp_path, graph, IN_C), *flags)
    assert_close(run(artifact, inputs), affine(*inputs))
    assert "the columns and the biases differ" in run(artifact, [random(7, 5), random(6)], status=1)
    assert "(CUSTOM test.Flip): no provider supplies this operator" in refusal(package(tmp_path, graph), *flags)
    monkeypatch.setenv("MISSTATE", "1")
    message = refusal(package(tmp_path, graph, IN_C), *flags)
    assert "the package says that result 1 is i32[n], but the shape rule gives i64[n]" in message


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ("test.Other(x)", 'a [build.native] provider can supply it, as an operator called "test.Other"'),
        ("test.Faulty(x)", 'node "y" (test.Faulty, opset 1): its provider refuses it: it likes no input'),
        ("test.Faulty<how = 1>(x)", "its provider gives no output 0"),
        ("test.Faulty<how = 2>(x)", 'the shape rule in provider "c"'),
        ("test.Faulty<how = 3>(x)", "it changes the value of the open extent n"),
        ("test.Faulty<how = 4>(x)", "it divides by 0"),
        ("test.Faulty<how = 5>(x)", "-1, which is negative"),
        ("test.Faulty<how = 6>(x)", "the dtype 99"),
        ("test.Faulty<how = 7>(x)", "it sets output 1, but the node has 1"),
        ("test.Cycle(x, times)", "its count must be known"),
        ("test.Flip<body = g () => (float[n] z) { z = Neg(x) }>(x)", 'its attribute "body" is a graph'),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, node, cause):
    graph = f"(float[n] x, int64[1] times) => (float[k] y) {{ y = {node} }}"
    assert cause in refusal(onnx_package(tmp_path, graph), *N)


def test_a_fault_of_the_providers_is_told_once(tmp_path):
    twice = [IN_C, IN_C.replace("native.c", "native.d")]
    message = refusal(onnx_package(tmp_path, FLIP, twice))
    assert 'provider "d" supplies the operator "test.Flip", which provider "c" supplies already' in message
    message = refusal(onnx_package(tmp_path, FLIP, [IN_C.replace('"Flip"', '"Flop"')]))
    assert message.count("error:") == 1
    assert 'does not publish "Flop"' in message


@pytest.mark.parametrize("command", ["build", "inspect"])
def test_what_a_providers_compiler_says_is_told_once(tmp_path, command):
    (tmp_path / "noisy.c").write_text(f'#include "{HERE}/operators.c"\n#warning a word of caution\n')
    manifest = onnx_package(tmp_path, FLIP, [IN_C.replace(f"{HERE}/operators.c", "noisy.c")])
    assert mlnc(command, manifest, "--dtype", "f32").stderr.count("noisy.c:2:") == 1


@needs_qemu
@pytest.mark.parametrize(("triple", "cpu"), [(X86, None), (ARM, "cortex-a53"), (CORTEX_M, "cortex-m4")])
def test_a_bare_object_takes_a_table_from_its_caller(tmp_path, triple, cpu):
    built = Object(onnx_package(tmp_path, AFFINE), tmp_path, triple, *N, "--dim", "m=5")
    assert built.undefined_symbols() <= {"memcpy", "memmove", "memset", "getauxval"}
    built.caller_flags = ["-I", HERE, "-I", ROOT / "include", '-DOPERATOR_TABLE="table.h"']
    inputs = [random(7, 5), random(5)]
    done = built.start(cpu, inputs, [7])
    assert done.returncode == 0
    y, positive = affine(*inputs)
    got = [np.frombuffer(done.stdout, y.dtype, y.size, 16), np.frombuffer(done.stdout, np.int64, -1, 16 + y.nbytes)]
    assert_close(got, [y.ravel(), positive])
    assert built.start(cpu, [inputs[0] * np.nan, inputs[1]], [7]).returncode == 132


def test_a_bare_object_refuses_a_wrong_table(tmp_path):
    mlnc("build", onnx_package(tmp_path, FLIP), "-o", tmp_path)
    command = ["cc", "-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror", "-I.", HERE / "caller.c", "net.o"]
    subprocess.run(command, cwd=tmp_path, check=True)
    lines = subprocess.run([tmp_path / "a.out"], capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines == ["1"] * 6 + ["132", "user mine y no", "132"]


def test_its_cost_is_its_bytes_on_the_host_and_a_budget_warns(tmp_path):
    manifest = onnx_package(tmp_path, FLIP, (IN_C, "budget.operations = 0"))
    for flags in ((), ("--device", "cuda")):
        cost = result_of("cost", manifest, *flags)
        (entry,) = cost["entrypoints"]
        assert (entry["after"]["operations"], entry["after"]["bytes_moved"]) == (0, 120)
        assert entry["after"]["roofline_seconds"] == 120 / cost["rooflines"][0]["bytes_per_second"]
        assert cost["budget"]["operations"]["partial"]
    assert 'the operations of "test.Flip" are not known' in mlnc("build", manifest).stderr
