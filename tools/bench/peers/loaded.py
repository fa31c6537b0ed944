"""What the worker needs of a peer."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from bench.tensors import Array


@dataclass(frozen=True)
class Loaded:
    """A model that has its inputs, and has not yet run."""

    timed_run: Callable[[], float]  # returns seconds
    outputs: Callable[[], list[Array]]  # of the last run
    timed_nothing: Callable[[], float] = lambda: 0.0  # Python's part of a timed run


def timing(function: Callable[..., object], *arguments: object) -> Callable[[], float]:
    def timed(clock: Callable[[], float] = time.perf_counter) -> float:
        start = clock()
        function(*arguments)
        return clock() - start

    return timed
