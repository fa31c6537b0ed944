"""Times each way to call a tiny graph, beside its bare function and ONNX Runtime. Use an idle machine."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import mln
import numpy as np
import onnxruntime

from bench import machine, mlnc
from bench.calls.callers import DIRECT, Caller, Tiny
from bench.options import count
from bench.table import markdown_table
from bench.turns import Pace, Turn, alternate

THREADS = {"one thread": 1, "default threads": None}

Microseconds = dict[str, dict[str, float]]  # by the threads, and then by the caller


def turn_of(caller: Caller) -> Turn:
    """A call is shorter than reading the clock, so a turn gives the mean of its calls."""

    def turn(warm_up: int, runs: int) -> float:
        caller(warm_up)
        start = time.perf_counter()
        caller(runs)
        return (time.perf_counter() - start) * 1e3 / runs

    return turn


def measure(tiny: Tiny, threads: int | None, pace: Pace) -> dict[str, float]:
    with tiny.callers(threads) as callers:
        for name, caller in callers.items():
            if not np.allclose(caller(2), tiny.expected, rtol=0, atol=1e-5):
                raise ValueError(f"{name} gives a wrong answer")
        times = alternate([turn_of(caller) for caller in callers.values()], [0.0] * len(callers), pace)
    return {name: 1e3 * statistics.median(rounds) for name, rounds in zip(callers, times, strict=True)}


def as_markdown(results: Microseconds) -> list[str]:
    rows: dict[str, dict[str, str]] = {}
    for threads, times in results.items():
        for name, microseconds in times.items():
            row = rows.setdefault(name, {"Call": name})
            row[f"µs with {threads}"] = f"{microseconds:.3f}"
            row[f"added with {threads}"] = "" if name == DIRECT else f"{microseconds - times[DIRECT]:.3f}"
    return markdown_table(list(rows.values()))


def main() -> None:
    parser = argparse.ArgumentParser("tools/bench/run calls", description=__doc__)
    parser.add_argument("--rounds", type=count, default=15, metavar="N", help="turns for each caller (15)")
    parser.add_argument("--runs", type=count, default=10_000, metavar="N", help="timed calls in each turn (10000)")
    parser.add_argument("--json", action="store_true", help="print JSON in place of Markdown")
    options = parser.parse_args()
    try:
        with TemporaryDirectory() as scratch:
            tiny, pace = Tiny(Path(scratch)), Pace(options.rounds, options.runs)
            results = {name: measure(tiny, threads, pace) for name, threads in THREADS.items()}
    except (OSError, ValueError, mln.Error, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    cpu, versions = machine.cpu_name(), {"mlnc": mlnc.version(), "ONNX Runtime": onnxruntime.__version__}
    if options.json:
        print(json.dumps({"cpu": cpu, "versions": versions, "microseconds": results}, indent=2))
    else:
        print(f"{cpu}; {', '.join(map(' '.join, versions.items()))}. Medians of {options.rounds} rounds.\n")
        print(*as_markdown(results), sep="\n")


if __name__ == "__main__":
    main()
