"""The model and the text that are measured, and what transformers and llama.cpp make of them."""

import gzip
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np

from bench import mlnc
from bench.cached import cached
from bench.llm import gguf_file
from bench.llm.player import Player
from bench.tensors import Array

HUB = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = mlnc.CACHE / "dict-devil/usr/share/dictd/devil.dict.dz"  # Ambrose Bierce's, in the public domain
CONTEXT = 1024
PROMPT = 256
CHECKED = 64  # predictions after the prompt

# In nats. Well above what rounding costs this model, and below what wrong arithmetic does.
MOST_DIVERGENCE = {"f32": 1e-6, "q8": 0.02, "q4": 0.7}

HERE = Path(__file__).parent
RECIPE = [
    *(HERE / name for name in ("gguf_file.py", "prepare.py", "subject.py")),
    *(mlnc.ROOT / "tools" / name for name in ("requirements.txt", "llama-cpp-requirements.txt")),
]


def read_text() -> str:
    """The Devil's Dictionary, from its preface on."""
    return gzip.decompress(TEXT.read_bytes()).decode().partition("PREFACE\n")[2]


def log_probabilities(logits: Array) -> Array:
    shifted = logits.astype(np.float64) - logits.max(-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(-1, keepdims=True)))


@dataclass(frozen=True)
class StoredTensor:
    ggml_type: str
    size: int  # in bytes


class Subject:
    def __init__(self) -> None:
        # In a process of its own, so that PyTorch is loaded only when something must be made.
        prepare = [sys.executable, "-m", "bench.llm.prepare"]
        self._folder = cached(
            mlnc.CACHE / "bench/llm", RECIPE, lambda folder: subprocess.run([*prepare, folder], check=True)
        )
        facts = json.loads((self._folder / "facts.json").read_text())
        self.tokens: list[int] = facts["tokens"]
        self.cache_bytes_per_token: int = facts["cache_bytes_per_token"]
        self._keys: list[str] = facts["keys"]
        self._layers: int = facts["layers"]

    def gguf(self, format_name: str) -> Path:
        return self._folder / f"{format_name}.gguf"

    def tensors(self, format_name: str) -> dict[str, StoredTensor]:
        """How llama.cpp's quantiser stored each weight, by its key in transformers."""
        stored = {
            tensor.name: StoredTensor(tensor.tensor_type.name, int(tensor.n_bytes))
            for tensor in gguf.GGUFReader(self.gguf(format_name)).tensors
        }
        return {key: stored[gguf_file.tensor_name(gguf.MODEL_ARCH.LLAMA, self._layers, key)] for key in self._keys}

    def check(self, who: str, player: Player, format_name: str) -> float:
        """The mean Kullback-Leibler divergence from transformers. Raises if the format cannot explain it."""
        expected = log_probabilities(np.load(self._folder / "logits.npy"))
        predictions = player.predictions(self.tokens[:PROMPT], self.tokens[PROMPT : PROMPT + CHECKED])
        found = log_probabilities(np.stack(list(predictions)))
        divergence = float((np.exp(expected) * (expected - found)).sum(-1).mean())
        if not divergence <= MOST_DIVERGENCE[format_name]:
            raise ValueError(f"{who} in {format_name} diverges from transformers by {divergence:.3g} nats")
        return divergence
