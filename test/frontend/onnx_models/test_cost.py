"""`mlnc cost`, budgets and `bench --against`, through the command line."""

import pytest
from command import build, mlnc, random, report_of, result_of

CPU = "--cpu", "x86-64-v3", "--target", "x86_64-linux-gnu"
LAYERS = """g (float[n, 16] x) => (y) {
    ["/body/up/MatMul"] a = MatMul(x, up)
    ["/body/act/Relu"] b = Relu(a)
    ["/body/down/MatMul"] c = MatMul(b, down)
    ["/head/MatMul"] y = MatMul(c, head)
}"""


@pytest.fixture
def layers(onnx_case):
    """Saves the model with this many hidden units, and gives its path."""

    def save(hidden=32):
        path = onnx_case(LAYERS, up=random(16, hidden), down=random(hidden, 8), head=random(8, 2)).path
        return path.rename(path.with_name(f"net{hidden}.onnx"))

    return save


def cost(*words):
    return result_of("cost", *words)


def by_path(entry):
    return {module["path"]: module for module in entry["modules"]}


def manifest(model, budget):
    path = model.with_name("synps.toml")
    head = f'[package]\nname = "net"\n[build.graph]\nmodel = "{model.name}"\n[dimensions]\nn = {{ max = 10 }}\n'
    path.write_text(f"{head}[budget]\n{budget}\n")
    return path


def test_figures_by_module_before_and_after(layers):
    model = layers()
    result = cost(model, "--dim", "n=..10", *CPU)
    (entry,) = result["entrypoints"]
    modules = by_path(entry)
    assert list(modules) == ["model", "model.body", "model.body.up", "model.body.act", "model.body.down", "model.head"]
    assert (result["format_version"], result["dimensions"]) == (1, {"n": 10})
    assert modules["model.body"]["before"]["formulas"]["products"] == "1536 * n"
    assert [modules["model.body.act"][side]["operations"] for side in ("before", "after")] == [320, 0]
    assert [modules["model.body.up"][side]["operations"] for side in ("before", "after")] == [10240, 10560]
    assert modules["model.body.up"]["after"]["weight_bytes"] == 16 * 32 * 4
    assert modules["model.body.up"]["after"]["bytes_moved"] == 4 * (10 * 16 + 16 * 32 + 10 * 32)
    assert [modules["model.body.act"][side]["bytes_moved"] for side in ("before", "after")] == [2 * 4 * 10 * 32, 0]
    assert list(model.parent.iterdir()) == [model]

    report = report_of(build(model, "--dim", "n=..10", *CPU))
    (built,) = report["entrypoints"]
    assert entry["after"]["formulas"]["operations"] == built["float_operations"]
    assert entry["after"]["peak_bytes"] == built["live_bytes"]
    assert entry["memory_bytes"] == built["workspace_bytes"] + built["workspace_bytes_per_worker"]
    assert result["stored_weight_bytes"] == report["weight_bytes"]

    text = mlnc("cost", model, "--dim", "n=..10", "--depth", 2, *CPU).stdout
    assert "at n = 10" in text
    assert "    body " in text
    assert " up " not in text
    assert "1600 * n" in text


def test_a_chain_of_a_thousand_diamonds(onnx_case):
    nodes = " ".join(f"a{i} = Sin(v{i}) b{i} = Neg(v{i}) v{i + 1} = Add(a{i}, b{i})" for i in range(1000))
    (entry,) = cost(onnx_case(f"g (float[n, 7] v0) => (v1000) {{ {nodes} }}").path, "--dim", "n=..3")["entrypoints"]
    assert [entry[side]["formulas"]["operations"] for side in ("before", "after")] == ["21000 * n"] * 2


@pytest.mark.parametrize(
    ("count", "operations"),
    [
        ("m = Constant<value_int = 5>()", "35 * n"),
        ("s = Shape(x) zero = Constant<value_int = 0>() m = Gather(s, zero)", "7 * n * n"),
        ("m = Identity(given)", "7 * n * trips(again)"),
    ],
)
def test_a_loop_counts_for_each_trip(onnx_case, count, operations):
    body = "b (int64 i, bool c, float[n, 7] v) => (bool d, float[n, 7] w) { d = Identity(c) w = Sin(v) }"
    case = onnx_case(f'g (float[n, 7] x, int64 given) => (y) {{ {count} [again] y = Loop<body = {body}>(m, "", x) }}')
    (entry,) = cost(case.path, "--dim", "n=..3")["entrypoints"]
    assert [entry[side]["formulas"]["operations"] for side in ("before", "after")] == [operations] * 2
    assert bool(entry["unknowns"]) == ("trips" in operations)


def test_a_build_over_its_budget_fails_and_leaves_earlier_outputs(layers):
    model = layers()
    folder = model.parent / "build"
    (entry,) = cost(manifest(model, ""), *CPU)["entrypoints"]
    mlnc("build", manifest(model, ""), *CPU)
    needs = {"memory": entry["memory_bytes"], "size": (folder / "net.mln").stat().st_size, "operations": 16000}
    mlnc("build", manifest(model, "\n".join(f"{key} = {need}" for key, need in needs.items())), *CPU)
    files = {file: file.read_bytes() for file in folder.iterdir()}

    for key, need in needs.items():
        message = mlnc("build", manifest(model, f"{key} = {need - 1}"), "--emit", "ll", *CPU, status=1).stderr
        for part in ("synps.toml:8:", f"over budget.{key}", f"({need})", f"({need - 1})", '"model.body.up" ('):
            assert part in message
        assert {file: file.read_bytes() for file in folder.iterdir()} == files

    tight = manifest(model, 'size = "1 KiB"\noperations = "1 G"\nmemory = 0')
    assert mlnc("build", tight, *CPU, status=1).stderr.count("error:") == 2
    budget = cost(tight, *CPU)["budget"]
    assert budget["operations"] == {"limit": 10**9, "needed": 16000, "partial": False, "over": False}
    assert budget["size"]["over"]
    assert budget["size"]["partial"]


def test_the_size_for_a_microcontroller_is_that_of_its_object(layers):
    model, flags = layers(), ("--target", "thumbv7em-none-eabi")
    mlnc("build", manifest(model, ""), *flags)
    size = (model.parent / "build/net.o").stat().st_size
    mlnc("build", manifest(model, f"size = {size}"), *flags)
    message = mlnc("build", manifest(model, f"size = {size - 1}"), *flags, status=1).stderr
    assert "net.o is over budget.size" in message


def test_what_changed_since_a_model_or_a_saved_cost(layers, tmp_path):
    old, new, flags = layers(32), layers(64), ("--dim", "n=10", *CPU)
    saved = tmp_path / "cost.json"
    saved.write_text(mlnc("cost", old, *flags, "--json").stdout)
    changes = cost(new, "--against", old, *flags)
    assert changes == cost(new, "--against", saved, *flags)
    modules = by_path(changes["entrypoints"][0])
    assert "model.head" not in modules
    assert [modules["model.body.down"][side]["products"] for side in ("baseline", "now")] == [5120, 10240]

    assert "add --against" in mlnc("cost", saved, status=1).stderr
    assert "no change" in mlnc("cost", old, "--against", saved, *flags, "--max-increase", "0%").stdout
    mlnc("cost", new, "--against", saved, *flags, "--max-increase", "100%")
    failed = mlnc("cost", new, "--against", saved, *flags, "--max-increase", "5%", status=1)
    assert "5.12 k -> 10.2 k (+100%)" in failed.stdout
    assert "more than 5% in operations" in failed.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not a saved cost"),
        ("[1]", "is not a saved cost"),
        ('{"format": "cost", "format_version": 1, "rooflines": 3}', "is not a saved cost"),
        ('{"format": "cost", "format_version": 2}', "has format version 2"),
    ],
)
def test_a_baseline_that_is_no_saved_cost(layers, tmp_path, text, message):
    (tmp_path / "cost.json").write_text(text)
    assert f"cost.json {message}" in mlnc("cost", layers(), "--against", tmp_path / "cost.json", status=1).stderr


def test_bench_against_a_baseline(layers, tmp_path):
    """It asserts nothing of the times, and the limit is beyond any that could be measured."""
    for name, size in (("open", "..10"), ("fixed", "4")):
        mlnc("build", layers(), "--dim", f"n={size}", "--name", name, "-o", tmp_path)
    words = "bench", tmp_path / "open.mln", "--against", tmp_path / "fixed.mln", "--threads", 1
    result = result_of(*words, "--dim", "n=4", "--runs", 8, "--max-slowdown", "1e15%")
    assert result["interval"][0] <= result["slowdown"] <= result["interval"][1]
    assert (result["verdict"], result["runs"], result["dimensions"]) == ("within", 8, {"n": 4})

    message = mlnc(*words, status=1).stderr
    assert "fixed.mln: " in message
    assert "the same inputs" in message
    assert "at least 8" in mlnc(*words, "--runs", 7, status=2).stderr
    assert "such as 5%" in mlnc(*words, "--max-slowdown", 5, status=2).stderr
    assert "--against" in mlnc(*words[:2], "--max-slowdown", "5%", status=2).stderr
