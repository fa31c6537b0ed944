"""Fills the folder that Subject reads: python -m bench.llm.prepare FOLDER."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from bench.llm import gguf_file, llamacpp
from bench.llm.subject import CHECKED, HUB, PROMPT, read_text


def main() -> None:
    folder = Path(sys.argv[1])
    model = AutoModelForCausalLM.from_pretrained(HUB, dtype=torch.float32)
    config = model.config
    tokens = AutoTokenizer.from_pretrained(HUB).encode(read_text(), verbose=False)
    facts = {
        "tokens": tokens,
        "keys": [key for key, _ in model.named_parameters()],
        "layers": config.num_hidden_layers,
        "cache_bytes_per_token": 2 * config.num_hidden_layers * config.num_key_value_heads * config.head_dim * 2,
    }
    (folder / "facts.json").write_text(json.dumps(facts))
    with torch.no_grad():
        logits = model(torch.tensor([tokens[: PROMPT + CHECKED - 1]]), logits_to_keep=CHECKED).logits
    np.save(folder / "logits.npy", logits[0].numpy())

    whole = folder / "f32.gguf"
    gguf_file.write(model, whole)
    for format_name in llamacpp.TYPES:
        llamacpp.quantise(whole, folder / f"{format_name}.gguf", format_name)
    whole.unlink()


if __name__ == "__main__":
    main()
