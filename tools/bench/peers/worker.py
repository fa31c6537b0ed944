"""usage: worker PEER SETTING MODEL THREADS INPUTS OUTPUTS

Runs the model once on the arrays in one folder, writes its outputs to the other, and prints Python's part of a timed
run. Then answers each line `WARM_UP RUNS` with the median time of a run, less that part. Times are in milliseconds.
"""

import importlib
import os
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

from bench.peers.loaded import Loaded
from bench.subject import load_arrays, save_arrays


def median_ms(timed: Callable[[], float], warm_up: int, runs: int) -> float:
    return 1e3 * statistics.median([timed() for _ in range(warm_up + runs)][warm_up:])


def main(peer: str, setting: str, model: str, threads: str, inputs: str, outputs: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Peers print notices.
    arrays = load_arrays(Path(inputs), "input")  # Peers go on reading these.
    loaded: Loaded = importlib.import_module(peer).load(Path(model), arrays, int(threads), setting)
    loaded.timed_run()
    save_arrays(Path(outputs), "output", loaded.outputs())
    overhead = median_ms(loaded.timed_nothing, 100, 1000)
    print(overhead, file=answers)
    for line in sys.stdin:
        print(median_ms(loaded.timed_run, *map(int, line.split())) - overhead, file=answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
