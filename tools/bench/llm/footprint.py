"""What a run costs besides arithmetic: memory, and the wait for the first token."""

import json
import statistics
import tarfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.llm.player import Tokens, play
from bench.llm.subject import CONTEXT
from bench.machine import only_cpus

FIRST_PROMPT = 16
STARTS = 7


@dataclass(frozen=True)
class Footprint:
    format: str
    threads: int
    weight_bytes: int
    state_bytes: int
    workspace_bytes: int
    peak_bytes: int
    first_token_seconds: float

    def columns(self) -> dict[str, str]:
        planned = [self.weight_bytes, self.state_bytes, self.workspace_bytes]
        return {
            "Format": self.format,
            "Threads": str(self.threads),
            "Weights + state + workspace, MB": " + ".join(f"{each / 1e6:.1f}" for each in planned),
            "Peak resident, MB": f"{self.peak_bytes / 1e6:.1f}",
            "Over the sum": f"{self.peak_bytes / sum(planned) - 1:+.1%}",
            "First token, ms": f"{1e3 * self.first_token_seconds:.0f}",
        }


def measure(format_name: str, artifact: Path, threads: int, tokens: Tokens) -> Footprint:
    model = _metadata(artifact)
    entries = model["entrypoints"]
    with only_cpus(threads):
        # This comes first, and leaves the file in the page cache.
        peak = _peak_bytes(artifact, threads, tokens, longest_prefill=model["dimensions"][0]["max"])
        waits = [_first_token_seconds(artifact, threads, tokens[:FIRST_PROMPT]) for _ in range(STARTS)]
    return Footprint(
        format_name,
        threads,
        weight_bytes=model["weight_bytes"],
        state_bytes=max(entry["state_bytes"] for entry in entries),
        workspace_bytes=max(entry["shared_bytes"] + threads * entry["worker_bytes"] for entry in entries),
        peak_bytes=peak,
        first_token_seconds=statistics.median(waits),
    )


def _metadata(artifact: Path) -> Any:
    with tarfile.open(artifact) as archive:
        file = archive.extractfile("metadata.json")
        assert file
        return json.load(file)["model"]


def _peak_bytes(artifact: Path, threads: int, tokens: Tokens, longest_prefill: int) -> int:
    """Fills the cache with the longest calls that there are, so that no planned page is left untouched."""
    prompt, last = tokens[: CONTEXT - 1], tokens[CONTEXT - 1]
    with play(artifact, threads) as player:
        for start in range(0, len(prompt), longest_prefill):
            player.send("prefill", prompt[start : start + longest_prefill])
        player.send("decode", [last])
        return player.peak_bytes()


def _first_token_seconds(artifact: Path, threads: int, prompt: Tokens) -> float:
    start = time.perf_counter()
    with play(artifact, threads) as player:
        player.send("prefill", prompt).logits.argmax()
        return time.perf_counter() - start
