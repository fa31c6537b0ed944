"""Tunes models, and races each tuned build against the default one in alternating turns. Use an idle machine."""

import argparse
import json
import statistics
import subprocess
import sys
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import mlnc, sets
from bench.options import count
from bench.subject import Subject, load_arrays
from bench.tensors import numbered
from bench.turns import Pace, alternate, estimate_ms

POOR = "tile=2x1"  # two sums, which cannot hide the latency of a multiply-add


@dataclass(frozen=True)
class Row:
    """Speeds are the medians, over the rounds, of the default's time over this build's."""

    model: str
    start: str
    seconds: float
    tried: int
    changed: dict[str, dict[str, str]]
    default_ms: float
    start_speed: float
    tuned_speed: float


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/bench/run tune", description=__doc__)
    for flag, default, start in [("--models", sets.LARGE, "the default"), ("--poor", ["resnet18"], POOR)]:
        text = f"to tune from {start} ({' '.join(default)})"
        parser.add_argument(flag, nargs="*", choices=sets.LARGE, default=default, metavar="NAME", help=text)
    parser.add_argument("--time", default="5m", help="for each search (5m)")
    parser.add_argument("--threads", type=count, default=1, metavar="N", help="to tune and race on (1)")
    parser.add_argument("--rounds", type=count, default=30, metavar="N", help="turns for each build (30)")
    parser.add_argument("--json", action="store_true", help="print JSON in place of Markdown")
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)  # given by ./run
    return parser.parse_args()


def call(*arguments: str | Path) -> str:
    return subprocess.check_output([mlnc.PROGRAM, *arguments], text=True)


def build(subject: Subject, folder: Path, *flags: str | Path) -> Path:
    call("build", subject.model, *subject.flags, "--name", "model", "-o", folder, *flags)
    inputs = {str(index): array for index, array in enumerate(load_arrays(subject.folder, "input"))}
    if fault := subject.fault(mlnc.run(folder / "model.mln", inputs)):
        raise ValueError(f"the {folder.name} build of {subject.name} is wrong: {fault}")
    return folder / "model.mln"


def race(subject: Subject, artifacts: list[Path], options: argparse.Namespace) -> list[list[float]]:
    def turn(artifact: Path, warm_up: int, runs: int) -> float:
        flags = ["--threads", str(options.threads), "--warmup", str(warm_up), "--runs", str(runs)]
        return float(mlnc.bench(artifact, numbered(subject.folder, "input"), *flags)["median_ms"])

    turns = [partial(turn, artifact) for artifact in artifacts]
    return alternate(turns, [estimate_ms(turns[0])] * len(turns), Pace(options.rounds))


def measure(subject: Subject, options: argparse.Namespace, *, is_poor: bool) -> Row:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        record = folder / "tuned.json"
        tune: list[str | Path] = ["tune", subject.model, *subject.flags, "-o", record]
        artifacts = [build(subject, folder / "default")]
        if is_poor:
            call(*tune, "--pick", POOR)
            artifacts.append(build(subject, folder / "poor", "--tuned", record))
        search = ["--time", options.time, "--threads", str(options.threads), "--json", "--progress", "none"]
        found = json.loads(call(*tune, *search))
        artifacts.append(build(subject, folder / "tuned", "--tuned", record))
        times = race(subject, artifacts, options)
    speeds = [statistics.median(a / b for a, b in zip(times[0], each, strict=True)) for each in times]
    changed = {kernel["name"]: kernel["picks"] for kernel in found["kernels"] if kernel["changed"]}
    start = POOR if is_poor else "default"
    default_ms = statistics.median(times[0])
    return Row(subject.name, start, found["seconds"], found["tried"], changed, default_ms, speeds[-2], speeds[-1])


def as_line(row: Row) -> str:
    return (
        f"| {row.model} | {row.start} | {row.seconds:.0f} s | {row.tried} | {len(row.changed)} "
        f"| {row.default_ms:.2f} | {row.start_speed:.1%} | {row.tuned_speed:.1%} |"
    )


def main() -> None:
    options = parse_options()
    searches = [(name, False) for name in options.models] + [(name, True) for name in options.poor]
    if not options.json:
        print("| Model | Start | Search | Candidates | Kernels changed | Default, ms | Speed at start | Tuned speed |")
        print("|---|---|---|---|---|---|---|---|", flush=True)
    rows = []
    try:
        for name, is_poor in searches:
            rows.append(measure(sets.large(name, options.cache), options, is_poor=is_poor))
            if not options.json:
                print(as_line(rows[-1]), flush=True)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    if options.json:
        print(json.dumps([asdict(row) for row in rows], indent=2))


if __name__ == "__main__":
    main()
