"""Packages that are compiled and run: `mlnc new`, and a deployment with dependencies, variables and hooks."""

import json
import platform

import numpy as np
import pytest
from command import assert_close, mlnc, random, result_of, run

FILES = {
    "layers/synps.toml": """
[package]
name = "layers"
variables.gain = { type = "float", default = 2 }
[build.graph]
sources = ["scale.cpp"]
includes = ["include"]
exports = ["graph"]
""",
    "layers/include/scale.hpp": """
#include <mln/sdk/module.hpp>
struct Scale : Mln::Sdk::Module {
    Mln::Sdk::Tensor forward(const Mln::Sdk::Tensor& x);
};
""",
    "layers/scale.cpp": """
#include <mln/sdk/functional/multiply.hpp>
#include "scale.hpp"
using namespace Mln::Sdk;
Tensor Scale::forward(const Tensor& x) {
    return apply(operations.insert<Functional::Multiply>(apply(x, {}, "before"), LAYERS_GAIN), {x});
}
PUBLISH(graph, Scale{})
""",
    "net/synps.toml": f"""
[package]
name = "net"
variables.title = {{ type = "string", default = "" }}
[build.graph]
sources = ["model.cpp"]
exports = ["same", "graph"]
namespace = "acme::net"
uses = ["layers"]
[dependencies]
layers = {{ path = "../layers" }}
[dimensions]
batch = 2
[toolchain.cpp.graph]
linker = "bfd"
triple = "{platform.machine()}-unknown-linux-gnu"
""",
    "net/model.cpp": """
#include <mln/sdk/nn/relu.hpp>
#include <cstdio>
#include "scale.hpp"
using namespace Mln::Sdk;
double amount() { return 100; }
namespace acme::net {
struct Net : Module {
    Net() {
        for (const char* name : {"relu.0", "relu.1", "direct"}) modules.insert<Nn::ReLU>(name);
        modules.insert<Scale>("scale");
        std::fwrite(NET_TITLE, 1, sizeof NET_TITLE - 1, stdout);
    }
    std::vector<Specialization> specializations() const override {
        return {{.inputs = {Tensor("x", Mln::DType::Float32, {"batch", 3})}}};
    }
    std::vector<Tensor> graph(std::span<const Tensor> inputs) override {
        Tensor x = modules.forward<Nn::ReLU>("relu.1", modules.forward<Nn::ReLU>("relu.0", inputs[0]));
        return {modules.forward<Scale>("scale", modules.at<Nn::ReLU>("direct").forward(x)).named("y")};
    }
};
}
PUBLISH(graph, Net{})
PUBLISH(same, [](Module&, const Tensor& output, std::span<const Tensor>) { return output; })
""",
    "app/hooks.cpp": """
#include <mln/sdk/functional/add.hpp>
#include <mln/sdk/module.hpp>
#include <stdexcept>
using namespace Mln::Sdk;
double amount() { return 1; }  // The model has a function of this name too.
Tensor add_one(Module& module, const Tensor& output, std::span<const Tensor>) {
    return module.operations.insert<Functional::Add>(output, amount());
}
PUBLISH(add_one, add_one)
PUBLISH(residual, [](Module& module, const Tensor& output, std::span<const Tensor> inputs) {
    return module.operations.insert<Functional::Add>(output, inputs[0]);
})
PUBLISH(steer, [](Module& module, const Tensor& output, std::span<const Tensor>) {
    module.parameters.insert("steer", Weight{"layer.weight", {2, 3}});
    return module.operations.insert<Functional::Add>(output, module.parameters.at("steer"));
})
PUBLISH(broken, [](Module&, const Tensor&, std::span<const Tensor>) -> Tensor { throw std::runtime_error("no"); })
""",
}

TITLE = '"); #error \\ \\n $(date) `x` ??/ /* é\n\t,%s'
DEPLOYMENT = f"""
[package]
name = "app"
[build.graph]
sources = ["hooks.cpp"]
exports = ["add_one", "residual", "steer", "broken", "unwritten"]
[dependencies]
net = {{ path = "../net" }}
[entrypoint]
package = "net"
[packages]
layers.gain = -3
net.title = {json.dumps(TITLE)}
"""
X = random(2, 3)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """The packages are compiled once for all the tests, which change only the hooks."""
    folder = tmp_path_factory.mktemp("my packages")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLN_CACHE_DIR", str(folder / "cache"))
        yield folder / "app"


def deploy(app, *hooks, more="", status=0):
    tables = "".join(f'[[hooks]]\npath = "{path}"\nfunction = "{function}"\n' for path, function in hooks)
    (app / "synps.toml").write_text(DEPLOYMENT + tables + more)
    return mlnc("build", app, status=status).stderr


def test_variables_reach_the_sources(app):
    assert deploy(app) == TITLE + "\n"  # mlnc ends the package's last line
    assert_close(run(app / "build/app.mln", [X]), [np.maximum(X, 0) * -3])


def test_hooks_apply_by_path_and_in_order(app):
    deploy(
        app,
        ("model.relu.*", "app:add_one"),
        ("model.scale.before", "app:add_one"),
        ("model.scale", "app:residual"),
        ("model", "app:residual"),
    )
    hidden = np.maximum(X, 0) + 2
    assert_close(run(app / "build/app.mln", [X]), [(hidden + 1) * -3 + hidden + X])
    described = result_of("inspect", app / "build/app.mln")
    assert described["entrypoints"][0]["outputs"][0]["name"] == "y"


def test_hook_brings_its_own_weight(app, tmp_path):
    mlnc("new", tmp_path / "fresh")
    deploy(app, ("model.scale", "app:steer"), more=f"[weights]\npath = '{tmp_path / 'fresh'}'")
    assert_close(run(app / "build/app.mln", [X]), [np.maximum(X, 0) * -3 + np.float32([[1, 1, 1], [-1, 0, 1]])])


def test_inspect_shows_each_hook_with_its_line(app):
    deploy(app, ("model.scale", "app:add_one"), ("model.scale", "app:residual"), ("model.scale.before", "app:add_one"))
    parts = result_of("inspect", app)["deployment"]
    hooks = {part["path"]: part["hooks"] for part in parts if "hooks" in part}
    assert list(hooks) == ["model.scale", "model.scale.before"]
    first = DEPLOYMENT.count("\n") + 3
    assert [(hook["value"], hook["line"]) for hook in hooks["model.scale"]] == [
        ("app:add_one", first),
        ("app:residual", first + 3),
    ]


def test_hook_that_changes_nothing_leaves_the_artifact(app):
    deploy(app)
    plain = (app / "build/app.mln").read_bytes()
    deploy(app, ("model.*.*", "net:same"), ("model", "net:same"))
    assert (app / "build/app.mln").read_bytes() == plain


@pytest.mark.parametrize(
    ("path", "function", "words"),
    [
        ("model.rleu.*", "app:add_one", ["synps.toml:15:", "matches no module", 'did you mean "model.relu.*"?']),
        ("model.direct", "app:add_one", ["synps.toml:15:", "is never applied", "modules.forward"]),
        ("model.scale", "net:graph", ['"graph" is a module, not a hook']),
        ("model.scale", "app:unwritten", ['hook "app:unwritten"', "PUBLISH(unwritten"]),
        ("model.scale", "app:broken", ["threw an exception: no", 'in the hook "app:broken", at model.scale']),
    ],
)
def test_faulty_hook_is_named(app, path, function, words):
    message = deploy(app, (path, function), status=1)
    assert all(each in message for each in words), message


def test_missing_linker_is_named(app):
    (app / "other.toml").write_text(DEPLOYMENT + '[toolchain.cpp]\nlinker = "no-such-linker"')
    message = mlnc("build", app / "other.toml", status=1).stderr
    assert "other.toml:15:" in message
    assert "cannot run no-such-linker" in message


def test_new_package_builds_and_runs(tmp_path):
    folder = tmp_path / "my-net"
    mlnc("new", folder)
    mlnc("build", folder)
    assert_close(run(folder / "build/my_net.mln", [np.load(folder / "input.npy")]), [np.float32([[6.5, 1.5]])])


def test_a_faulty_variable_is_shown_with_its_line(tmp_path):
    (tmp_path / "synps.toml").write_text('[package]\nname = "n"\n[package.variables]\nsize = { default = 4 }\n')
    assert "synps.toml:4:" in mlnc("build", tmp_path, status=1).stderr


def test_new_overwrites_nothing(tmp_path):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/synps.toml").write_text("mine")
    for name in ["taken", "taken/synps.toml"]:
        assert "already exists" in mlnc("new", tmp_path / name, status=1).stderr
    assert "cannot name a package" in mlnc("new", tmp_path / 'a"b', status=1).stderr
    assert list(tmp_path.iterdir()) == [tmp_path / "taken"]
    assert [each.read_text() for each in (tmp_path / "taken").iterdir()] == ["mine"]
