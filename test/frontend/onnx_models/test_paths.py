"""Module paths come from what each exporter leaves behind."""

import re

import pytest
from command import random


def paths_by_name(case):
    return dict(re.findall(r'name "([^"]*)" path "([^"]*)"', case.graph()))


def test_paths_of_nodes(onnx_case):
    expected = {
        "/encoder/layer.0/attention/Relu": "model.encoder.layer.0.attention",
        "/layer1/layer1.0/relu/Relu": "model.layer1.0.relu",
        "/layer1/layer1.0/relu_1/Relu": "model.layer1.0.relu",
        "/features/features.1/conv/conv.0/conv.0.2/Relu": "model.features.1.conv.0.2",
        "/h.0/ln_1/Relu": "model.h.0.ln_1",
        "If_0_then_branch__Inline_0__/stft/Relu": "model.stft",
        "/Relu": "model",
        "Relu_7": "model",
        "StatefulPartitionedCall/net/dense_1/Relu;net/dense_1/BiasAdd": "model.net.dense_1",
    }
    nodes = " ".join(f'["{name}"] v{i + 1} = Relu(v{i})' for i, name in enumerate(expected))
    paths = paths_by_name(onnx_case(f"g (float[3] v0) => (y) {{ {nodes} y = Neg(v{len(expected)}) }}"))
    assert [paths[f"v{i + 1}"] for i in range(len(expected))] == list(expected.values())


@pytest.mark.parametrize(
    ("scopes", "path"),
    [("['', 'layer1', 'layer1.0.act@1', 'relu_2']", "model.layer1.0.act"), ("['', 'relu']", "model")],
)
def test_the_dynamo_exporter_s_metadata(onnx_case, scopes, path):
    case = onnx_case("g (float[3] x) => (y) { [node_relu] a = Relu(x) y = Neg(a) }")
    with case.edited() as model:
        model.graph.node[0].metadata_props.add(key="pkg.torch.onnx.name_scopes", value=scopes)
    assert paths_by_name(case)["a"] == path


def test_paths_of_weights(onnx_case):
    expected = {
        "head.fc.bias": "model.head.fc.bias",
        "cls_token": "model.cls_token",
        "dense/kernel:0": "model.dense.kernel",
        "onnx::Add_12": "model.head.fc",
        "val_3": "model.head.fc",
    }
    nodes = " ".join(f'["/head/fc/Add_{i}"] v{i + 1} = Add(v{i}, "{name}")' for i, name in enumerate(expected))
    case = onnx_case(f"g (float[3] v0) => (v{len(expected)}) {{ {nodes} }}", **dict.fromkeys(expected, random(3)))
    paths = paths_by_name(case)
    assert {name: paths[name] for name in expected} == expected


def test_a_node_without_a_scope_takes_that_of_its_parameter(onnx_case):
    case = onnx_case('g (float[3] x) => (y) { a = Add(x, "fc.bias") y = Neg(a) }', **{"fc.bias": random(3)})
    assert paths_by_name(case)["a"] == "model.fc"
