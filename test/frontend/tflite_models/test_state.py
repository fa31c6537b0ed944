"""Quantised outputs that a manifest feeds back."""

import numpy as np
import pytest
from command import mlnc
from tflite_writer import Type, options


@pytest.mark.parametrize(("name", "zero"), [("int8", -100), ("uint8", 200)])
@pytest.mark.parametrize("next_scale", [0.5, 0.25])
def test_state_starts_at_its_zero_point_and_keeps_its_real_value(model, graph, name, zero, next_scale):
    kind = Type(name, 0.5, zero)
    total, step = graph.parameter(kind, [2], name="total"), graph.parameter(kind, [2], name="step")
    added = graph.add(
        "ADD", [total, step], options("Add"), to=Type(name, next_scale, zero + 3), shape=[2], label="next"
    )
    graph.returns(added, graph.add("DEQUANTIZE", [added], to=Type("float32"), shape=[2]))
    manifest = model.folder / "synps.toml"
    manifest.write_text(f'package.name = "sum"\nbuild.graph.model = "{model.save().name}"\nstate.total = "next"\n')

    for call in range(3):
        sample = model.folder / f"samples/{call}"
        sample.mkdir(parents=True)
        np.save(sample / "input_0.npy", np.array([zero + 2, zero - 3], name))
        np.save(sample / "output_0.npy", np.float32([1, -1.5]) * (call + 1))
    mlnc("verify", manifest, "--samples", model.folder / "samples")
