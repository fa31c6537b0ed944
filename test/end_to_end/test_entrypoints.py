"""The commands that pick among a model's entrypoints."""

import numpy as np
from command import mlnc, result_of

SOURCE = """#include <mln/sdk/sdk.hpp>
using namespace Mln::Sdk;
struct Twice final : Module {
    std::vector<Specialization> specializations() const override {
        return {{.name = "one", .inputs = {Tensor("x", Mln::DType::Float32, {})}},
                {.name = "many", .inputs = {Tensor("x", Mln::DType::Float32, {"n"})}}};
    }
    std::vector<Tensor> graph(std::span<const Tensor> x) override {
        return {operations.insert<Functional::Add>(x[0], x[0])};
    }
};
PUBLISH(graph, Twice{})
"""
MANIFEST = """package.name = "twice"
build.graph = { sources = ["model.cpp"], exports = ["graph"] }
dimensions.n = { max = 9 }
"""


def test_each_command_reaches_each_entrypoint(tmp_path):
    (tmp_path / "model.cpp").write_text(SOURCE)
    (tmp_path / "synps.toml").write_text(MANIFEST)
    artifact = tmp_path / "twice.mln"

    verified = result_of("verify", tmp_path, "-o", tmp_path)["outputs"]
    assert {each["entrypoint"] for each in verified} == {"one", "many"}
    assert [each["entrypoint"] for each in result_of("verify", tmp_path, "--entrypoint", "many")["outputs"]] == ["many"]
    for subject in (tmp_path, artifact):
        assert [each["inputs"][0]["shape"] for each in result_of("inspect", subject)["entrypoints"]] == [[], ["n"]]

    np.save(tmp_path / "x.npy", np.float32([1, 2]))
    assert "wrong rank" in mlnc("run", artifact, "-i", tmp_path / "x.npy", "-o", tmp_path, status=1).stderr
    mlnc("run", artifact, "--entrypoint", "many", "-i", tmp_path / "x.npy", "-o", tmp_path)
    assert np.load(tmp_path / "output_0.npy").tolist() == [2, 4]
    assert result_of("bench", artifact, "--entrypoint", "many", "--dim", "n=7", "--runs", 1)["dimensions"] == {"n": 7}
