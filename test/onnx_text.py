"""Small models in ONNX's text syntax. Without ONNX, a test that makes one is skipped."""

import pytest


def parse(graph, opset=17, **weights):
    """The graph is as in `(float[n, 3] x) => (y) { y = Add(x, w) }`. Keywords become initializers."""
    onnx = pytest.importorskip("onnx", reason="this test needs ONNX, which `tools/check --hub` installs")
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> net {graph}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in weights.items())
    return model


def save(model, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path
