"""The model that the tests of `mlnc tune` search."""

import onnx_text
import pytest
from command import random


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Two products, in the working folder."""
    monkeypatch.chdir(tmp_path)
    graph = "(float[n, 17] x) => (float[n, 20] y) { first = MatMul(x, a) hidden = Relu(first) y = MatMul(hidden, b) }"
    return onnx_text.save(onnx_text.parse(graph, a=random(17, 19), b=random(19, 20)), tmp_path / "layers.onnx")
