"""Quantises with NNCF, which is OpenVINO's own tool."""

import sys
from pathlib import Path

import numpy as np

from bench.peers.open_vino import import_openvino


def main(source: Path, target: Path, case: Path) -> None:
    openvino = import_openvino()
    import nncf  # Only now, or it would report its use over the network.

    samples = [np.load(path) for path in sorted(case.glob("calibration/*.npy"))]
    model = nncf.quantize(openvino.Core().read_model(source), nncf.Dataset(samples), subset_size=len(samples))
    openvino.save_model(model, target, compress_to_fp16=False)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
