"""Fuses attention, norms and GELU into ONNX Runtime's own operators, with its optimiser for transformers."""

import sys

from onnxruntime.transformers.optimizer import optimize_model


def main(source: str, target: str, _case: str) -> None:
    """The optimiser must be told a model's family. This keeps the first in which it finds attention, or the last."""
    for family in ("bart", "bert"):
        fused = optimize_model(source, family)
        counts = fused.get_fused_operator_statistics()
        print(family, counts)
        if counts["Attention"] or counts["MultiHeadAttention"]:
            break
    fused.save_model_to_file(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
