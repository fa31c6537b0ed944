"""Quantises with ONNX Runtime's own tool, to the types that it is fastest in on x86: u8 activations and i8 weights."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import QuantType, quantize_static

from bench.tensors import Inputs


class Samples:
    def __init__(self, name: str, case: Path) -> None:
        self._samples = ({name: np.load(path)} for path in sorted(case.glob("calibration/*.npy")))

    def get_next(self) -> Inputs | None:
        return next(self._samples, None)


def main(source: Path, target: Path, case: Path) -> None:
    model = onnx.load(source)
    samples = Samples(model.graph.input[0].name, case)
    quantize_static(model, target, samples, per_channel=True, activation_type=QuantType.QUInt8)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
