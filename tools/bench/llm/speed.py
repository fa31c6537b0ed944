"""Tokens per second in decode and prefill, beside llama.cpp at its best settings."""

import itertools
import statistics
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.llm import llamacpp
from bench.llm.player import Player, play
from bench.llm.subject import CONTEXT, PROMPT, Subject
from bench.machine import Bandwidth, only_cpus

DECODED = 64  # tokens in a turn
TRIALS = 2  # turns for each of llama.cpp's settings, to find the best
ROUNDS_PER_BANDWIDTH = 4

Turn = Callable[[Player], float]  # gives tokens per second


@dataclass(frozen=True)
class Race:
    format: str
    threads: int
    mlnc: list[float]  # tokens per second in each round
    llama_cpp: list[float]
    settings: llamacpp.Settings
    divergences: tuple[float, float]

    def columns(self) -> dict[str, str]:
        ratios = [ours / theirs for ours, theirs in zip(self.mlnc, self.llama_cpp, strict=True)]
        return {
            "Format": self.format,
            "Threads": str(self.threads),
            "mlnc, tokens/s": f"{statistics.median(self.mlnc):.1f}",
            "llama.cpp, tokens/s": f"{statistics.median(self.llama_cpp):.1f}",
            "Ratio": f"{statistics.median(ratios):.2f}",
            "llama.cpp's settings": str(self.settings),
            "Divergence": " / ".join(f"{each:.2g}" for each in self.divergences),
        }


@dataclass(frozen=True)
class DecodeRace:
    race: Race
    bytes_per_token: int
    bandwidth: float  # in GB/s

    def columns(self) -> dict[str, str]:
        speeds = [statistics.median(each) for each in (self.race.mlnc, self.race.llama_cpp)]
        return self.race.columns() | {
            "MB per token": f"{self.bytes_per_token / 1e6:.0f}",
            "Bandwidth, GB/s": f"{self.bandwidth:.1f}",
            "Share of it": " / ".join(f"{each * self.bytes_per_token / 1e9 / self.bandwidth:.0%}" for each in speeds),
        }


@dataclass(frozen=True)
class Contest:
    subject: Subject
    format_name: str
    artifact: Path
    threads: int
    rounds: int

    def prefill(self, flash: Sequence[str], batches: Sequence[int]) -> Race:
        def turn(player: Player) -> float:
            player.send("reset")
            return PROMPT / player.send("prefill", self.subject.tokens[:PROMPT]).seconds

        return self._race(turn, [llamacpp.Settings(*each) for each in itertools.product(flash, batches)])

    def decode(self, flash: Sequence[str], depth: int, bandwidth: Bandwidth) -> DecodeRace:
        def turn(player: Player) -> float:
            player.send("reset")
            for start in range(0, depth, PROMPT):
                player.send("prefill", self.subject.tokens[start : min(start + PROMPT, depth)])
            return DECODED / player.send("decode", self.subject.tokens[depth : depth + DECODED]).seconds

        readings = []

        def before_round(index: int) -> None:
            if index % ROUNDS_PER_BANDWIDTH == 0:
                readings.append(bandwidth.gigabytes_per_second(self.threads))

        race = self._race(turn, [llamacpp.Settings(each) for each in flash], before_round)
        # What a token must read, whatever the program: every weight once, and the cache so far.
        weights = sum(tensor.size for tensor in self.subject.tensors(self.format_name).values())
        return DecodeRace(race, weights + (depth + DECODED // 2) * self.subject.cache_bytes_per_token, max(readings))

    def _race(
        self, turn: Turn, choices: list[llamacpp.Settings], before_round: Callable[[int], None] = lambda _: None
    ) -> Race:
        """Takes turns on the same CPUs, so that a change in their speed falls on both programs alike."""
        print(f"timing {self.format_name}, threads = {self.threads}", file=sys.stderr)
        model = self.subject.gguf(self.format_name)

        def trial(settings: llamacpp.Settings) -> float:
            with llamacpp.play(model, CONTEXT, self.threads, settings) as player:
                return max(turn(player) for _ in range(TRIALS))

        with only_cpus(self.threads):
            best = max(choices, key=trial) if len(choices) > 1 else choices[0]
            with play(self.artifact, self.threads) as ours, llamacpp.play(model, CONTEXT, self.threads, best) as theirs:
                divergences = (
                    self.subject.check("mlnc", ours, self.format_name),
                    self.subject.check("llama.cpp", theirs, self.format_name),
                )
                speeds: dict[Player, list[float]] = {ours: [], theirs: []}
                for index in range(self.rounds):
                    before_round(index)
                    for player in speeds if index % 2 == 0 else reversed(speeds):
                        speeds[player].append(turn(player))
        return Race(self.format_name, self.threads, speeds[ours], speeds[theirs], best, divergences)
