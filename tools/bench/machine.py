"""What this machine is, and the most arithmetic that it can do."""

import json
import os
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

TRIALS = 5


def cpu_name() -> str:
    entries = json.loads(subprocess.check_output(["env", "LC_ALL=C", "lscpu", "--json"]))["lscpu"]
    facts = {entry["field"].removesuffix(":"): entry["data"] for entry in entries}
    # A virtual machine's name for its CPU often leaves out the generation.
    numbers = [f"{field.lower()} {facts[field]}" for field in ("CPU family", "Model") if field in facts]
    return ", ".join([facts["Model name"], *numbers])


@contextmanager
def only_cpus(count: int) -> Iterator[None]:
    """Holds this process, and those that it starts, to so many of its CPUs."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


class Peak:
    """Measures the f32 GFLOP/s of peak.c."""

    def __init__(self, folder: Path) -> None:
        self._program = folder / "peak"
        flags = ["-O2", "-march=native", "-ffp-contract=fast"]
        subprocess.run(["clang-22", *flags, Path(__file__).with_name("peak.c"), "-o", self._program], check=True)

    def gflops(self, threads: int) -> float:
        """The best of a few trials, each with that many copies at once, as they may share a core or a power limit."""
        with ThreadPoolExecutor(threads) as pool:
            trials = [list(pool.map(subprocess.check_output, [self._program] * threads)) for _ in range(TRIALS)]
        return max(threads * min(map(float, trial)) for trial in trials)
