"""Converts with onnx2tf. The inputs keep their layout."""

import contextlib
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import onnx2tf
import tensorflow as tf

# onnx2tf tries a model's layouts on these pictures, and would download them if they were not in the current folder.
PICTURES = "calibration_image_sample_data_20x128x128x3_float32.npy"


def convert(source: Path) -> tf.lite.TFLiteConverter:
    names = [port.name for port in onnx.load(source).graph.input]
    with TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        np.save(PICTURES, np.random.default_rng(0).random((20, 128, 128, 3), np.float32))
        network = onnx2tf.convert(
            shutil.copy(source, scratch),  # It rewrites the file.
            keep_shape_absolutely_input_names=names,
            disable_model_save=True,
            verbosity="error",
        )
    ports = [tf.TensorSpec(port.shape, port.dtype) for port in network.inputs]
    function = tf.function(lambda *inputs: network(list(inputs))).get_concrete_function(*ports)
    return tf.lite.TFLiteConverter.from_concrete_functions([function], network)


def main(source: Path, target: Path, _case: Path) -> None:
    target.write_bytes(convert(source).convert())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
