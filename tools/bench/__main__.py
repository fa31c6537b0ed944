"""Checks the outputs of mlnc and of other runtimes, then times them in alternating rounds. Use an idle machine."""

import argparse
import fnmatch
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import forms, machine, mlnc, sets
from bench.options import count
from bench.parts import PARTS, Benchmark
from bench.process import CannotRunError
from bench.report import as_json, as_markdown
from bench.results import Results
from bench.turns import Pace

PEERS = {name.lower().replace(" ", ""): name for name in forms.MODULES}


def parse_options() -> argparse.Namespace:
    names = [*sets.LARGE, *(subject.name for subject in sets.small())]
    parser = argparse.ArgumentParser("tools/bench/run", description=__doc__, epilog=f"models: {', '.join(names)}")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="what to measure (all)")
    parser.add_argument("--models", nargs="+", default=["*"], metavar="NAME", help="names, or patterns as in 'resnet*'")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="whom to time beside mlnc (all)")
    parser.add_argument("--threads", nargs="+", type=count, default=[1, 2], metavar="N", help="thread counts (1 2)")
    parser.add_argument("--rounds", type=count, metavar="N", help="turns for each program (5 to 40, as fit in 2 s)")
    parser.add_argument("--runs", type=count, metavar="N", help="timed runs in each turn (as fit in 20 ms)")
    parser.add_argument("--json", action="store_true", help="print JSON in place of Markdown")
    parser.add_argument("--save", type=Path, metavar="FILE", help="also write the JSON there")
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)  # given by ./run
    options = parser.parse_args()
    for pattern in options.models:
        if not fnmatch.filter(names, pattern):
            parser.error(f"no model matches {pattern}; there are {', '.join(names)}")
    return options


def measure(options: argparse.Namespace, scratch: Path) -> Results:
    peers = [PEERS[name] for name in options.peers]
    versions = {"mlnc": mlnc.version()} | {peer: forms.version(peer) for peer in peers}
    peak_gflops = machine.Peak(scratch).gflops(threads=1)
    pace = Pace(options.rounds, options.runs)
    benchmark = Benchmark(options.models, peers, options.threads, pace, options.cache, scratch)
    for part in PARTS:
        if part in options.parts:
            getattr(benchmark, part)()
    if not benchmark.contests and not benchmark.footprints:
        raise ValueError("none of these parts has any of these models")
    return Results(machine.cpu_name(), peak_gflops, versions, benchmark.contests, benchmark.footprints)


def main() -> None:
    options = parse_options()
    try:
        with TemporaryDirectory() as scratch:
            results = measure(options, Path(scratch))
        print(as_json(results) if options.json else as_markdown(results))
        if options.save:
            options.save.write_text(as_json(results))
    except (OSError, ValueError, CannotRunError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    if faults := results.faults():
        sys.exit("\n".join(f"error: mlnc is wrong on {fault}" for fault in faults))


if __name__ == "__main__":
    main()
