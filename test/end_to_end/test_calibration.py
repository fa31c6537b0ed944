"""Calibrating a package that has state and two entrypoints."""

import json

import numpy as np
import pytest
from command import mlnc, random

save_file = pytest.importorskip("safetensors.numpy", reason="`tools/check --hub` installs safetensors").save_file

SOURCE = """#include <mln/sdk/sdk.hpp>
using namespace Mln::Sdk;
struct Net final : Module {
    Net() {
        modules.insert<Nn::Position>("position", 8);
        modules.insert<Nn::Linear>("fc", Nn::Linear::Options{256, 256, false});
    }
    std::vector<Specialization> specializations() const override {
        return {{.name = "prefill", .inputs = {Tensor("x", Mln::DType::Float32, {"tokens", 256})}},
                {.name = "decode", .inputs = {Tensor("x", Mln::DType::Float32, {1, 256})}}};
    }
    std::vector<Tensor> graph(std::span<const Tensor> inputs) override {
        modules.forward<Nn::Position>("position", inputs[0].extent(0));
        return {modules.forward<Nn::Linear>("fc", inputs[0])};
    }
};
PUBLISH(graph, Net{})
"""
MANIFEST = """package.name = "net"
build.graph = { sources = ["model.cpp"], exports = ["graph"] }
weights.path = "weights.safetensors"
dimensions.tokens.max = 8
policies.model.dtype = "i8"
[calibration]
entrypoints.prefill.samples = ["a.npy", "b.npy"]
"""


def test_entrypoints_share_ranges_and_state_can_be_reset(tmp_path):
    (tmp_path / "model.cpp").write_text(SOURCE)
    save_file({"fc.weight": random(256, 256)}, tmp_path / "weights.safetensors")
    np.save(tmp_path / "a.npy", random(5, 256))
    np.save(tmp_path / "b.npy", random(7, 256))
    (tmp_path / "synps.toml").write_text(MANIFEST)
    said = mlnc("build", tmp_path, status=1).stderr
    assert "b.npy" in said
    assert "reset_state = true" in said

    (tmp_path / "synps.toml").write_text(MANIFEST + "reset_state = true")
    np.save(tmp_path / "x.npy", random(1, 256))
    flags = ["--entrypoint", "decode", "-i", tmp_path / "x.npy", "-o", tmp_path, "--json"]
    (output,) = json.loads(mlnc("verify", tmp_path, *flags).stdout)["against_f32"]["outputs"]
    assert 3e-3 < output["error"] < 0.03
    report = json.loads((tmp_path / "net.report.json").read_text())
    assert report["weight_bytes"] < 1.5 * 256 * 256

    # The model's only integer is its position.
    mlnc("build", tmp_path, "--dtype", "i32", "-o", tmp_path, "--dump-passes", tmp_path / "dumps")
    assert 'dtype = "i32"' in (tmp_path / "dumps/00-load.ir").read_text()
    arguments = ["run", tmp_path / "net.mln", "-i", tmp_path / "a.npy", "-o", tmp_path]
    mlnc(*arguments, "--save-state", tmp_path / "state")
    mlnc(*arguments, "--load-state", tmp_path / "state", status=1)
