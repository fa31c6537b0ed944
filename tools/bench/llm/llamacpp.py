"""Starts peer.py in llama.cpp's environment, which tools/bench/run makes."""

import subprocess
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from bench import mlnc
from bench.llm import player

PEER = [mlnc.CACHE / "llama-cpp-venv/bin/python", Path(__file__).with_name("peer.py")]
TYPES = {"q8": "Q8_0", "q4": "Q4_0"}  # its recipes, by mlnc's name for their main format


@dataclass(frozen=True)
class Settings:
    flash: str = "off"
    batch: int = 512  # the most tokens that go through the model together

    def __str__(self) -> str:
        return f"flash attention {self.flash}, batch {self.batch}"


def play(model: Path, context: int, threads: int, settings: Settings) -> AbstractContextManager[player.Player]:
    """The cache is in f16."""
    return player.start(*PEER, "play", model, str(context), str(threads), settings.flash, str(settings.batch))


def quantise(model: Path, output: Path, format_name: str) -> None:
    subprocess.run([*PEER, "quantise", model, output, TYPES[format_name]], check=True)


def version() -> str:
    """With the instructions that it was built for."""
    return subprocess.check_output([*PEER, "version"], text=True).strip()
