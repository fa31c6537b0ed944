"""Gives an ONNX model the shapes of the case's inputs, and makes constants of weights that it also lists as inputs."""

import sys
from pathlib import Path

import numpy as np
import onnx


def main(source: Path, target: Path, case: Path) -> None:
    model = onnx.load(source)
    graph = model.graph
    weights = {weight.name for weight in graph.initializer}
    inputs = [port for port in graph.input if port.name not in weights]
    for index, port in enumerate(inputs):
        shape = np.load(case / f"input_{index}.npy").shape
        for dimension, extent in zip(port.type.tensor_type.shape.dim, shape, strict=True):
            dimension.dim_value = extent
    graph.ClearField("input")
    graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)  # Before that, every weight had to be an input.
    if model.SerializeToString() == source.read_bytes():
        target.symlink_to(source)
    else:
        onnx.save(model, target)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
