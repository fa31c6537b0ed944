"""What the reader makes of names and buffers, and of files and operators that it cannot take."""

import json
import subprocess

import numpy as np
import pytest
from command import build, mlnc, refusal, result_of, run
from tflite_writer import BOOL, F32, I32, SAME, Type, coded, options, per_channel, table

from bench.mlnc import PROGRAM


def small_layer(graph):
    weights = graph.constant(Type("int8", 0.01), 3, 7, name="net/head/kernel")
    x, settings = graph.input(coded("int8"), 2, 7, name="x"), options("FullyConnected")
    return graph.add("FULLY_CONNECTED", [x, weights, None], settings, label="net/head/MatMul;net/head/BiasAdd")


def test_names_paths_and_scales(model, graph):
    graph.add("RELU", [small_layer(graph)], to=Type("int8", 0.25, -3), label="scores")
    listing = mlnc("inspect", model.save()).stdout
    for word in ("TFLite", "FULLY_CONNECTED", "model.net.head", "net/head/kernel", "scores"):
        assert word in listing
    described = json.dumps(result_of("inspect", build(model.save())))
    assert "0.25" in described
    assert "-3" in described


def test_a_buffer_after_the_end_of_the_flatbuffer(model, graph):
    weights = graph.values(F32, 5)
    graph.add("MUL", [graph.input(F32, 5), graph.constant(F32, data=weights)])
    model.table.buffers[1] = table("Buffer", offset=4096, size=weights.nbytes)
    path = model.save()
    assert "truncated: a buffer has 20 bytes from byte 4096" in refusal(path)
    path.write_bytes(path.read_bytes().ljust(4096, b"\0") + weights.tobytes())
    np.testing.assert_array_equal(run(build(path), graph.feed)[0], graph.feed[0] * weights)


def test_one_message_lists_every_offender_and_nothing_else(model, graph):
    x = graph.input(F32, 1, 4, 4, 2)
    sizes = graph.add("MySizes", [x], to=I32, shape=[2], label="first")
    graph.add("TANH", [graph.add("RESHAPE", [x, sizes])])
    graph.add(
        "HASHTABLE_SIZE", [graph.add("HASHTABLE", [], to=Type("resource"), label="second")], to=I32, label="third"
    )
    graph.add("RESHAPE", [x, graph.input(I32, 2)], label="fourth")
    graph.add("CONV_2D", [x, graph.constant(F32, 1, 1, 1, 2), None], options("Conv2D", padding=SAME), label="fifth")
    arms = [model.subgraph(), model.subgraph()]
    for arm in arms:
        arm.add("InArm", [arm.parameter(F32, x.shape)], label=f"arm{arm.index}")
    graph.add("IF", [graph.input(BOOL), x], options("If", then_subgraph_index=1, else_subgraph_index=2), to=F32)
    model.table.operatorCodes[0].version = 3
    errors = [line for line in model.refusal().splitlines() if "error" in line]
    expected = [
        '"first" (CUSTOM MySizes, version 3)',
        '"second" (HASHTABLE, version 1)',
        '"third" (HASHTABLE_SIZE',
        '"fourth" (RESHAPE, version 1): its input',
        '"fifth" (CONV_2D, version 1): its strides [0, 0]',
        '"arm1" (CUSTOM InArm',
        '"arm2" (CUSTOM InArm',
    ]
    assert len(errors) == len(expected), errors
    for line, words in zip(errors, expected, strict=True):
        assert words in line


@pytest.mark.parametrize(
    ("part", "field", "value", "cause"),
    [
        ("operator", "inputs", [99], "refers to tensor 99"),
        ("operator", "outputs", [-1], "refers to tensor -1"),
        ("operator", "opcodeIndex", 7, "refers to operator code 7"),
        ("operator", "inputs", [1], "lacks input 1"),
        ("operator", "inputs", [2, 0], "is read before anything writes it"),
        ("subgraph", "outputs", [5], "output refers to tensor 5"),
        ("weights", "buffer", 9, "refers to buffer 9"),
        ("weights", "shape", [3, 8], "has 21 bytes"),
        ("weights", "shape", [2**31 - 1] * 3, "is too large"),
        ("weights", "shape", [-5, 7], "has the shape"),
        ("weights", "type", 5, "is of type STRING"),
        ("weights", "externalBuffer", 1, "its data is in another file"),
        ("scales", "scale", [0.1, 0.2], "has 2 scales"),
        ("scales", "scale", [float("nan")], "has the scale nan"),
        ("model", "subgraphs", [], "has no subgraph"),
        ("model", "signatureDefs", [table("SignatureDef", subgraph_index=4)], "refers to subgraph 4"),
    ],
)
def test_faults_have_their_own_causes(model, graph, part, field, value, cause):
    small_layer(graph)
    weights = graph.table.tensors[0]
    parts = {"model": model.table, "subgraph": graph.table, "operator": graph.table.operators[0]}
    setattr((parts | {"weights": weights, "scales": weights.quantization})[part], field, value)
    assert cause in model.refusal()


def test_an_outputs_scales_must_suit_the_shape_that_it_gets(model, graph):
    kind = per_channel(Type("int8", 0.01), 8)
    ids = graph.input(I32, data=[7, 0, 3])
    graph.add("EMBEDDING_LOOKUP", [ids, graph.constant(kind, 8, 5)], to=kind, shape=(8, 5), label="rows")
    assert '"rows" has 8 scales along axis 0, but the shape [3, 5]' in model.refusal()


def test_an_inputs_scales_must_suit_the_shape_that_it_is_given(model, graph):
    x = graph.input(per_channel(Type("int8", 0.01), 8), 8, 5, name="x")
    graph.add("SHAPE", [x], options("Shape"), to=I32)
    assert '"x" has 8 scales along axis 0, but the shape [3, 5]' in model.refusal("--shape", "x=3x5")


@pytest.mark.parametrize(("index", "cause"), [(0, "is recursive"), (3, "refers to subgraph 3")])
def test_calls_that_lead_nowhere(model, graph, index, cause):
    graph.add("IF", [graph.input(BOOL)] * 2, options("If", then_subgraph_index=index, else_subgraph_index=index))
    assert cause in model.refusal()


def test_a_stored_shape_that_is_too_small_points_to_the_flag(model, graph):
    graph.add("RESHAPE", [graph.input(F32, 1, 1, name="sound", shape_signature=[1, -1]), [-1, 4]])
    assert '"sound" has open extents, and is taken as [1, 1]; --shape' in model.refusal()


def test_files_that_are_no_model(model, graph):
    small_layer(graph)
    path = model.save()
    whole = path.read_bytes()
    for contents, cause in [
        (b"", "empty"),
        (whole[: len(whole) // 2], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "Git LFS"),
        (b"\x01\x02 just some words\n", "TFLite"),
    ]:
        path.write_bytes(contents)
        assert cause in refusal(path)


def test_flipped_bytes_never_crash(model, graph):
    graph.add("SOFTMAX", [small_layer(graph)], options("Softmax", beta=1.0))
    path = model.save()
    whole = path.read_bytes()
    for place in model.generator.choice(len(whole), 60, replace=False):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :])
        command = [PROGRAM, "build", path, "-O0", "-o", model.folder / "build"]
        done = subprocess.run(command, capture_output=True, check=False)
        assert done.returncode in (0, 1), (place, done.stderr)
