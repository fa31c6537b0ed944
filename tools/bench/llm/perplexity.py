"""How well each format predicts the text."""

import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from bench.llm import llamacpp
from bench.llm.deployment import Deployments
from bench.llm.player import Player, Tokens, play
from bench.llm.subject import CONTEXT, PROMPT, log_probabilities

PASSAGE = 2 * PROMPT
PASSAGES = 8  # What rounding costs differs by half a percent from one passage to another, so a few say little.


@dataclass(frozen=True)
class Perplexity:
    format: str
    tokens: int
    mlnc: float
    in_f32: float
    llama_cpp: float | None

    def columns(self) -> dict[str, str]:
        return {
            "Format": self.format,
            "Tokens": str(self.tokens),
            "mlnc": f"{self.mlnc:.4f}",
            "Over f32": f"{self.mlnc / self.in_f32 - 1:+.2%}",
            "llama.cpp": f"{self.llama_cpp:.4f} ({llamacpp.TYPES[self.format]})" if self.llama_cpp else "",
            "Over llama.cpp": f"{self.mlnc / self.llama_cpp - 1:+.2%}" if self.llama_cpp else "",
        }


def passages_of(tokens: Tokens, count: int) -> list[Tokens]:
    """Spread evenly over the text."""
    stride = len(tokens) // count
    if stride < PASSAGE:
        raise ValueError(f"the text has only {len(tokens) // PASSAGE} passages")
    return [tokens[index * stride :][:PASSAGE] for index in range(count)]


def perplexity(player: Player, passages: Sequence[Tokens]) -> float:
    """Of each passage's second half, which decode takes after prefill has taken the first."""
    losses = [
        -float(log_probabilities(logits)[token])
        for passage in passages
        for logits, token in zip(player.predictions(passage[:PROMPT], passage[PROMPT:]), passage[PROMPT:], strict=True)
    ]
    return math.exp(statistics.fmean(losses))


def measure(deployments: Deployments, formats: Sequence[str], passage_count: int, threads: int) -> list[Perplexity]:
    subject = deployments.subject
    passages = passages_of(subject.tokens, passage_count)

    def ours(format_name: str) -> float:
        with play(deployments.artifact(format_name), threads) as player:
            print(f"scoring {format_name}", file=sys.stderr)
            subject.check("mlnc", player, format_name)
            return perplexity(player, passages)

    def theirs(format_name: str) -> float:
        with llamacpp.play(subject.gguf(format_name), CONTEXT, threads, llamacpp.Settings()) as player:
            return perplexity(player, passages)

    scored, in_f32 = passage_count * (PASSAGE - PROMPT), ours("f32")
    quantised = [Perplexity(name, scored, ours(name), in_f32, theirs(name)) for name in formats]
    return [Perplexity("f32", scored, in_f32, in_f32, None), *quantised]
