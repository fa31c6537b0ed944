"""Several graphs in one artifact: labelled builds, and the modules that orchestrations own."""

import re
from pathlib import Path

import numpy as np
import pytest
from command import assert_close, mlnc, random, result_of

safetensors = pytest.importorskip("safetensors.numpy")
onnx = pytest.importorskip("onnx")
mln = pytest.importorskip("mln")

OPERATORS = Path(__file__).parent / "custom/operators.c"
SCALE = """#include <mln/sdk/sdk.hpp>
using namespace Mln::Sdk;
struct Scale final : Module {
    explicit Scale(int width) : width(width) { parameters.insert("weight", Weight{{}, {width}}); }
    std::vector<Specialization> specializations() const override {
        return {{.inputs = {Tensor("x", Mln::DType::Float32, {"rows", width})}}};
    }
    std::vector<Tensor> graph(std::span<const Tensor> x) override {
        return {operations.insert<Functional::Multiply>(x[0], parameters.at("weight"))};
    }
    int width;
};
"""
OWNER = """#include <mln/sdk/orchestration.hpp>
#include "scale.hpp"
struct Inner final : Orchestration {
    Inner() { modules.insert<Scale>("second", 3); }
    Mln::Buffer forward(Mln::Runtime::Session& session, Mln::Buffer input) override {
        return modules.forward<Scale>("second", session, input);
    }
};
struct Outer final : Orchestration {
    Outer() {
        modules.insert<Scale>("first", 3);
        orchestrations.insert<Inner>("inner");
    }
    Mln::Buffer forward(Mln::Runtime::Session& session, Mln::Buffer input) override {
        Mln::Buffer scaled = session.invoke(modules.entrypoint("first"), input);
        return orchestrations.forward("inner", session, session.invoke("model.forward", scaled));
    }
};
ENTRYPOINT(Outer)
"""
WEIGHTS = {
    "weight": np.float32([1, 2, 3]),
    "first.weight": np.float32([5, 7, 11]),
    "inner.second.weight": np.float32([13, 17, 19]),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Running sums of the same names in two ONNX files, with a size that depends on data; and the C++ sources."""
    folder = tmp_path_factory.mktemp("graphs")
    for name, factor in (("left", 2), ("right", 3)):
        text = f"""<ir_version: 8, opset_import: ["" : 17]>
            net (float[{factor}] {name}, float[{factor}] sum)
            => (float[{factor}] next, float[{factor}] y, int64[1, n] at)
            <float[{factor}] w = {{{", ".join([str(factor)] * factor)}}}> {{
                scaled = Mul({name}, w)
                next = Add(sum, scaled)
                y = Identity(next)
                at = NonZero({name})
            }}"""
        onnx.save(onnx.parser.parse_model(text), folder / f"{name}.onnx")
    (folder / "scale.hpp").write_text(SCALE)
    (folder / "scale.cpp").write_text('#include "scale.hpp"\nPUBLISH(graph, Scale{3})\n')
    (folder / "owner.cpp").write_text(OWNER)
    safetensors.save_file(WEIGHTS, folder / "weights.safetensors")
    return folder


COMMON = 'package.name = "many"\nweights.path = "weights.safetensors"\ndimensions.rows = { max = 4 }\n'
LABELLED = """build.graph.left.model = "left.onnx"
build.graph.right.model = "right.onnx"
build.graph.first = { sources = ["scale.cpp"], exports = ["graph"] }
build.graph.other = { sources = ["scale.cpp"], exports = ["graph"] }
state.sum = "next"
"""


def build(folder, manifest, status=0):
    (folder / "synps.toml").write_text(COMMON + manifest)
    done = mlnc("build", folder, status=status)
    return done.stderr if status else mln.Session(folder / "build/many.mln")


def test_labelled_graphs_keep_their_own_weights_state_and_sizes(folder):
    session = build(folder, LABELLED)
    for total in (1, 2):
        left = session.run({"left": np.float32([0, 1])}, entrypoint="left.forward")
        right = session.run({"right": np.float32([1, 0, 1])}, entrypoint="right_forward")
        assert (left["y"].tolist(), left["at"].tolist()) == ([0, 2 * total], [[1]])
        assert (right["y"].tolist(), right["at"].tolist()) == ([3 * total, 0, 3 * total], [[0, 2]])
    x = random(2, 3)
    for label, key in (("first", "first.weight"), ("other", "weight")):
        (y,) = session.run({"x": x}, entrypoint=f"{label}.forward").values()
        np.testing.assert_array_equal(y, x * WEIGHTS[key])
    mlnc("build", folder, "--replay", folder / "build/many.record.json", "-o", folder / "again")
    assert (folder / "again/many.mln").read_bytes() == (folder / "build/many.mln").read_bytes()


def test_a_policy_reaches_only_the_graph_with_its_label(folder):
    (folder / "synps.toml").write_text(
        COMMON + LABELLED + 'policies.first.dtype = "f16"\npolicies.right.exact = true\n'
    )
    mlnc("build", folder, "--dump-passes", folder / "passes")
    graphs = (folder / "passes/00-load.ir").read_text().split("entrypoint ")[1:]
    assert {text.split()[0]: set(re.findall(r"policy\((\w+)", text)) for text in graphs} == {
        "left_forward": set(),
        "right_forward": {"exact"},
        "first_forward": {"dtype"},
        "other_forward": set(),
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('policies.model.dtype = "f16"', 'policy "model" matches no module'),
        ("dimensions.row = 1", 'did you mean "rows"?'),
        ("inputs.lefts.shape = [2]", 'did you mean "left"?'),
    ],
)
def test_a_name_that_no_graph_has_is_an_error(folder, line, message):
    assert message in build(folder, f"{LABELLED}{line}\n", status=1)


def test_the_states_of_files_have_paths_under_their_labels(folder):
    scheme = 'policies."{}.state.sum".schemes = [{{ lifetime = "session", update = "whole", format = "f16" }}]\n'
    build(folder, LABELLED + scheme.format("left") + scheme.format("right"))
    header = (folder / "build/many.h").read_text()
    assert re.findall(r'In the state: "(.*)", (\w+)', header) == [("left.state.sum", "f16"), ("right.state.sum", "f16")]


def test_a_file_without_a_label_keeps_its_own_state_after_one_with(folder, tmp_path):
    (tmp_path / "synps.toml").write_text(f'package.name = "plain"\nbuild.graph.model = "{folder}/left.onnx"\n')
    session = build(
        folder,
        f'dependencies.plain.path = "{tmp_path}"\nstate.sum = "next"\nbuild.graph.own.model = "left.onnx"\n'
        'build.graph.first = { sources = ["scale.cpp"], exports = ["graph"] }\n'
        f'build.native = {{ toolchain = "c", sources = ["{OPERATORS}"], exports = ["Flip"], uses = ["plain"] }}\n',
    )
    for name in ("own.forward", "model.forward"):
        assert session.run({"left": np.float32([0, 1])}, entrypoint=name)["y"].tolist() == [0, 2]


def test_a_file_after_a_package_takes_flags_and_any_name_for_a_dimension(folder):
    graphs = 'build.graph.a = { sources = ["scale.cpp"], exports = ["graph"] }\nbuild.graph.b.model = "left.onnx"\n'
    (folder / "synps.toml").write_text(COMMON + graphs)
    flags = ["--shape", "left=[batch size]", "--shape", "sum=[batch size]"]
    assert 'this is in the graph "b"' in mlnc("build", folder, *flags, status=1).stderr
    mlnc("build", folder, *flags, "--dim", "batch size=2", "--hot", "rows=2")
    errors = mlnc("build", folder, "--dim", "rows=0..2", status=1).stderr
    assert 'dimension "rows" of package "many" cannot be 0' in errors


def test_policies_under_a_label_mean_what_they_do_for_the_model_alone(tmp_path):
    net = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["" : 17]>
        net (float[4, 32] x) => (float[4, 32] y) { h = MatMul(x, v) y = MatMul(h, w) }"""
    )
    net.graph.initializer.extend(onnx.numpy_helper.from_array(random(32, 32, seed=ord(n)), n) for n in "vw")
    net.graph.node[0].name, net.graph.node[1].name = "/body/MatMul", "/head/MatMul"
    onnx.save(net, tmp_path / "net.onnx")
    policies = 'package.name = "net"\npolicies.{0}.dtype = "f16"\npolicies."{0}.head".dtype = "f32"\n'
    outputs = []
    for root, graphs in (("model", ["graph"]), ("b", ["graph.a", "graph.b"])):
        builds = "".join(f'build.{graph}.model = "net.onnx"\n' for graph in graphs)
        (tmp_path / "synps.toml").write_text(policies.format(root) + builds)
        mlnc("build", tmp_path)
        session = mln.Session(tmp_path / "build/net.mln")
        outputs.append(session.run({"x": random(4, 32)}, entrypoint=f"{root}.forward")["y"])
    np.testing.assert_array_equal(*outputs)


def test_orchestrations_own_modules_beside_the_packages_graph(folder):
    session = build(
        folder,
        'build.graph = { sources = ["scale.cpp"], exports = ["graph"] }\n'
        'build.orchestration.sources = ["owner.cpp"]\n'
        'policies."application.inner.second".exact = true\n',
    )
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    expected = x * WEIGHTS["first.weight"] * WEIGHTS["weight"] * WEIGHTS["inner.second.weight"]
    assert np.frombuffer(session.invoke(x.tobytes()), np.float32).tolist() == expected.ravel().tolist()
    verified = result_of("verify", folder)["outputs"]
    assert {each["entrypoint"] for each in verified} == {
        "forward",
        "application_first_forward",
        "application_inner_second_forward",
    }


@pytest.mark.parametrize("flags", [(), ("--device", "cuda-sim")])
def test_owned_decoders_from_a_used_package_have_caches_of_their_own(tmp_path, flags):
    """Their keys are bare, though one starts as a label does."""
    home = Path(__file__).parent / "decoders"
    safetensors.save_file({"gain": np.ones(32, "f4"), "small.gain": np.ones(32, "f4")}, tmp_path / "w.safetensors")
    (tmp_path / "synps.toml").write_text(f"""package.name = "app"
        dependencies.layers.path = "{home}/layers"
        build.orchestration.sources = ["{home}/application.cpp"]
        weights.path = "w.safetensors"
        dimensions.tokens = {{ max = 4, hot = [1] }}
        policies."application.small".schemes = [{{ lifetime = "session", update = "region", format = "f16" }}]""")
    mlnc("build", tmp_path, *flags)
    session = mln.Session(tmp_path / "build/app.mln")
    assert [session.invoke(name) for name in (b"small", b"large")] == [b"4", b"9"]
    inputs = {"small": random(4, 32), "large": random(9, 32)}
    for end in range(1, 10):
        for name, x in inputs.items():
            if end > len(x):
                continue
            (y,) = session.run({"x": x[None, end - 1 : end]}, entrypoint=f"application.{name}.forward").values()
            shares = np.exp(x[:end] @ x[end - 1] / np.sqrt(32))
            assert_close(
                [y.ravel()], [np.float32(2 * shares @ x[:end] / shares.sum())], 2e-3 if name == "small" else 1e-5
            )
