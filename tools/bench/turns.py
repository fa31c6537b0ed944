"""Times programs in short turns, so that a change in the machine's speed falls on all of them alike."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# Makes so many untimed runs and so many timed ones, and returns the median of those in milliseconds.
Turn = Callable[[int, int], float]

TURN_MS = 20
FEWEST_ROUNDS, MOST_ROUNDS = 5, 40
SECONDS = 2  # after which no more rounds start than the fewest


@dataclass(frozen=True)
class Pace:
    """What is None is chosen from the time that runs take."""

    rounds: int | None = None
    runs: int | None = None

    def runs_of(self, milliseconds: float) -> int:
        return self.runs or max(1, int(TURN_MS / max(milliseconds, 1e-3)))

    def is_done(self, rounds: int, seconds: float) -> bool:
        if self.rounds:
            return rounds >= self.rounds
        return rounds >= MOST_ROUNDS or (rounds >= FEWEST_ROUNDS and seconds >= SECONDS)


def estimate_ms(turn: Turn) -> float:
    """The first runs of a small model are far slower than the rest."""
    first = turn(1, 1)
    runs = Pace().runs_of(first)
    return first if runs == 1 else turn(runs, runs)


def alternate(turns: Sequence[Turn], estimates_ms: Sequence[float], pace: Pace) -> list[list[float]]:
    """Each program's time in each round. Every other round goes backwards."""
    times: list[list[float]] = [[] for _ in turns]
    order, start = list(range(len(turns))), time.monotonic()
    while not pace.is_done(len(times[0]), time.monotonic() - start):
        for index in order:
            runs = pace.runs_of(estimates_ms[index])
            times[index].append(turns[index](max(1, runs // 2), runs))
        order.reverse()
    return times
