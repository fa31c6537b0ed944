"""What this machine is, and the most arithmetic and reading that it can do."""

import json
import os
import re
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


def memory_bytes(process: int, field: str) -> int:
    """A size from /proc/PID/status, such as VmHWM. A process that has ended has none, and gives 0."""
    found = re.search(rf"^{field}:\s*(\d+) kB", Path(f"/proc/{process}/status").read_text(), re.MULTILINE)
    return 1024 * int(found[1]) if found else 0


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
        self._program = _compile("peak", folder)

    def gflops(self, threads: int) -> float:
        """The best of a few trials, each with that many copies at once, as they may share a core or a power limit."""
        with ThreadPoolExecutor(threads) as pool:
            trials = [list(pool.map(subprocess.check_output, [self._program] * threads)) for _ in range(TRIALS)]
        return max(threads * min(map(float, trial)) for trial in trials)


class Bandwidth:
    """Measures the GB/s of bandwidth.c."""

    def __init__(self, folder: Path) -> None:
        self._program = _compile("bandwidth", folder)

    def gigabytes_per_second(self, threads: int) -> float:
        return float(subprocess.check_output([self._program, str(threads)]))


def _compile(name: str, folder: Path) -> Path:
    flags = ["-O2", "-march=native", "-ffp-contract=fast", "-pthread"]
    subprocess.run(["clang-22", *flags, Path(__file__).with_name(f"{name}.c"), "-o", folder / name], check=True)
    return folder / name
