"""Fuses attention, norms and GELU into ONNX Runtime's own operators, with its optimiser for transformers."""

import sys
from pathlib import Path

from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoConfig

from bench.networks import TRANSFORMERS

FAMILIES = {"whisper": "bart"}  # where the optimiser's name is not that of transformers


def main(source: Path, target: Path, case: Path) -> None:
    config = AutoConfig.from_pretrained(TRANSFORMERS[case.name])
    family = FAMILIES.get(config.model_type, config.model_type)
    fused = optimize_model(str(source), family, config.num_attention_heads, config.hidden_size)
    print(fused.get_fused_operator_statistics())
    fused.save_model_to_file(str(target))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
