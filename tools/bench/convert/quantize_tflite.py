"""Quantises with ai-edge-quantizer, which is LiteRT's own tool. The input and the output stay f32."""

import sys
from pathlib import Path

import numpy as np
from ai_edge_quantizer import Quantizer, recipe


def main(source: Path, target: Path, case: Path) -> None:
    quantizer = Quantizer(str(source), recipe.static_wi8_ai8())
    for boundary in ("INPUT", "OUTPUT"):
        quantizer.update_quantization_recipe(".*", boundary, algorithm_key="no_quantize")
    samples = [{"args_0": np.load(path)} for path in sorted(case.glob("calibration/*.npy"))]
    quantizer.quantize(quantizer.calibrate({"serving_default": samples})).export_model(str(target))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
