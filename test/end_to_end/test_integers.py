"""Quantised layers on each kind of CPU's instructions. Their codes must be those of TFLite's reference kernels."""

import json
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from command import mlnc, run
from emulated import cpu_has, link_for_arm, needs_qemu
from tflite_writer import I32, RELU, RELU6, SAME, VALID, Model, Type, coded, options, per_channel

CALLER = Path(__file__).with_name("caller.c")
BATCH = 2
OPEN = ("--shape", "x=Nx11x18x3", "--dim", "N=..4")


def layer(graph, name, x, shape, to, activation=0, **fields):
    """The first filter is all the lowest code, and the second all the highest."""
    axis = 3 if name == "DEPTHWISE_CONV_2D" else 0
    count, terms = shape[axis], np.prod(shape) // shape[axis]
    scale = to.scale / x.type.scale / 60 / np.sqrt(terms)
    kind = Type("uint8", scale, 151) if x.type.name == "uint8" else per_channel(Type("int8", scale), count, axis)
    codes, limits = graph.values(kind, shape), np.iinfo(kind.dtype)
    np.moveaxis(codes, axis, 0)[0], np.moveaxis(codes, axis, 0)[1] = limits.min, limits.max
    bias = graph.constant(
        replace(kind, name="int32", scale=kind.scale * x.type.scale, zero=0, axis=0),
        data=graph.values(I32, count) * 900,
    )
    settings = options("DepthwiseConv2D" if axis else "Conv2D", fused_activation_function=activation, **fields)
    return graph.add(name, [x, graph.constant(kind, data=codes), bias], settings, to=to)


def sliding(stride=1, padding=SAME):
    return {"padding": padding, "stride_h": stride, "stride_w": stride}


@pytest.fixture(scope="module", params=["int8", "uint8"])
def network(request, tmp_path_factory):
    """A stem, an inverted residual block and some odd layers, with channels that end in a part of a vector."""
    model = Model(tmp_path_factory.mktemp(request.param))
    graph, signed, rectified = model.main, coded(request.param, 4, 11), coded(request.param, 4, -128)
    image = graph.values(signed, (BATCH, 11, 18, 3))
    image[0, :4], image[0, 4:8] = np.iinfo(image.dtype).min, np.iinfo(image.dtype).max
    x = graph.input(signed, data=image, name="x", shape_signature=[-1, 11, 18, 3])
    stem = layer(graph, "CONV_2D", x, (20, 3, 3, 3), signed, **sliding(2))
    wide = layer(graph, "CONV_2D", stem, (68, 1, 1, 20), rectified, RELU6, **sliding())
    wide = layer(graph, "DEPTHWISE_CONV_2D", wide, (1, 3, 3, 68), signed, RELU, depth_multiplier=1, **sliding())
    narrow = layer(graph, "CONV_2D", wide, (20, 1, 1, 68), coded(request.param, 3, -20), **sliding())
    block = graph.add("ADD", [stem, narrow], options("Add"), to=signed)
    grey = layer(graph, "CONV_2D", block, (17, 3, 3, 20), signed, **sliding())
    single = graph.add("SLICE", [x, [0, 0, 0, 1], [-1, -1, -1, 1]])
    results = [
        (grey, 6 * 9 * 17),
        (layer(graph, "DEPTHWISE_CONV_2D", grey, (1, 5, 2, 34), signed, depth_multiplier=2, **sliding(2)), 3 * 5 * 34),
        (layer(graph, "CONV_2D", grey, (5, 1, 1, 17), signed, **sliding(2)), 3 * 5 * 5),
        (layer(graph, "DEPTHWISE_CONV_2D", single, (1, 4, 6, 8), signed, depth_multiplier=8, **sliding(4, VALID)), 64),
    ]
    rows = [graph.add("RESHAPE", [result, [-1, size]]) for result, size in results]
    graph.returns(graph.add("CONCATENATION", rows, options("Concatenation", axis=1)))
    (expected,) = model.expected([image])
    assert len(np.unique(expected)) > 200
    return model.save(), image, expected


def build(network, cpu, *flags):
    out = network[0].parent / cpu
    mlnc("build", network[0], "-o", out, "--name", "net", "--cpu", cpu, *OPEN, "--emit", "asm", *flags)
    return out


@pytest.mark.parametrize(
    ("cpu", "needs", "instruction"),
    [
        ("x86-64-v3", "avx2", r"vpmaddwd\s.*%ymm"),
        ("alderlake", "avx_vnni", r"vpdpbusd\s.*%ymm"),
        ("cascadelake", "avx512_vnni", r"vpdpbusd\s.*%zmm"),
    ],
)
def test_x86(network, cpu, needs, instruction):
    if not cpu_has(needs):
        pytest.skip(f"this CPU lacks {needs}")
    out = build(network, cpu)
    assert re.search(instruction, (out / "net.s").read_text())
    np.testing.assert_array_equal(run(out / "net.mln", [network[1]])[0], network[2])


def test_a_narrow_residual_block_takes_tall_tiles_and_one_rounding(tmp_path):
    if not cpu_has("avx512_vnni"):
        pytest.skip("this CPU lacks avx512_vnni")
    model = Model(tmp_path)
    graph, signed = model.main, coded("int8", 4, 11)
    image = graph.values(signed, (1, 7, 32, 12))
    x = graph.input(signed, data=image, name="x")
    branch = layer(graph, "CONV_2D", x, (12, 3, 3, 12), coded("int8", 3.13, -20), **sliding())
    graph.returns(graph.add("ADD", [x, branch], options("Add"), to=coded("int8", 4.71, 3)))
    (expected,) = model.expected([image])
    mlnc("build", model.save(), "-o", tmp_path, "--name", "net", "--cpu", "cascadelake")
    record = json.loads((tmp_path / "net.record.json").read_text())
    assert "LinearizeSum" in [step["transformation_type"] for step in record["graph"]["steps"]]
    assert {"tile_size": 16} in [step.get("parameters") for step in record["kernels"][0]["steps"]]
    np.testing.assert_array_equal(run(tmp_path / "net.mln", [image])[0], expected)


@needs_qemu
@pytest.mark.parametrize(("cpu", "has_sdot"), [("cortex-a76", True), ("cortex-a53", False)])
def test_arm(network, cpu, has_sdot):
    out = build(network, cpu, "--target", "aarch64-linux-gnu")
    assert ("sdot" in (out / "net.s").read_text()) == has_sdot
    link_for_arm(CALLER, out)
    network[1].tofile(out / "x")
    call = ["qemu-aarch64", "-cpu", cpu, out / "caller", str(BATCH), out / "x"]
    printed = subprocess.run(call, capture_output=True, check=True).stdout
    np.testing.assert_array_equal(np.frombuffer(printed, network[2].dtype).reshape(BATCH, -1), network[2])
