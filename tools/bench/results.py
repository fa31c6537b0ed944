"""What the benchmark finds, and the ratios that follow from it."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Entry:
    """One way to run a model."""

    program: str
    variant: str = ""
    rounds_ms: list[float] = field(default_factory=list)  # none if it cannot run
    fault: str = ""  # why it cannot run, or what is wrong with its outputs
    python_ms: float = 0  # has been taken off the times

    @property
    def ms(self) -> float:
        return statistics.median(self.rounds_ms)

    def times(self, other: "Entry") -> float:
        """How many times as long it takes as the other: the median over the rounds, if both were in all of them."""
        if len(self.rounds_ms) != len(other.rounds_ms):
            return self.ms / other.ms
        return statistics.median(a / b for a, b in zip(self.rounds_ms, other.rounds_ms, strict=True))


@dataclass(frozen=True)
class Contest:
    model: str
    threads: int
    builds: list[Entry]  # of mlnc; ratios are to the first
    peers: list[Entry]

    def best_of(self, peer: str) -> Entry:
        """Its fastest variant that is right; or else one that is wrong; or else why it cannot run."""
        entries = [entry for entry in self.peers if entry.program == peer]
        timed = [entry for entry in entries if entry.rounds_ms]
        return min(timed, key=lambda entry: (bool(entry.fault), entry.times(self.builds[0])), default=entries[0])

    def fastest_peer(self) -> Entry | None:
        right = [entry for entry in self.peers if not entry.fault]
        return min(right, key=lambda entry: entry.times(self.builds[0]), default=None)

    def ratio(self, other: Entry | None) -> float | None:
        """Above 1 where the first build is faster. There is none unless both are right."""
        return None if other is None or other.fault or self.builds[0].fault else other.times(self.builds[0])


@dataclass(frozen=True)
class Footprint:
    model: str
    build_seconds: float
    build_megabytes: float
    load_ms: float | None
    workspace_bytes: int
    worker_bytes: int
    live_bytes: int


@dataclass(frozen=True)
class Results:
    cpu: str
    peak_gflops: float  # of one core
    versions: dict[str, str]
    contests: dict[str, list[Contest]]  # by table
    footprints: list[Footprint]

    def faults(self) -> list[str]:
        """Those of mlnc."""
        contests = [contest for table in self.contests.values() for contest in table]
        return [f"{each.model}: {build.fault}" for each in contests for build in each.builds if build.fault]


def geometric_mean(ratios: Iterable[float | None]) -> float | None:
    known = [ratio for ratio in ratios if ratio is not None]
    return statistics.geometric_mean(known) if known else None
