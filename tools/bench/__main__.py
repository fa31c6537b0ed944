"""Checks mlnc and ONNX Runtime against PyTorch, then times them in alternating rounds. Use an idle machine."""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from bench import machine, mlnc, onnx_runtime
from bench.compare import Contest
from bench.options import count
from bench.reference import MODELS, ResNet18
from bench.report import Report, as_json, as_markdown


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools/bench/run", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS), help="what to time")
    parser.add_argument("--threads", nargs="+", type=count, default=[1, 2], metavar="N", help="thread counts")
    parser.add_argument("--rounds", type=count, default=40, metavar="N", help="turns for each program")
    parser.add_argument("--runs", type=count, default=5, metavar="N", help="timed runs in each turn")
    parser.add_argument("--json", action="store_true", help="print JSON in place of Markdown")
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)  # given by ./run
    return parser.parse_args()


def measure(options: argparse.Namespace, folder: Path) -> Report:
    versions = {"mlnc": mlnc.version(), "ONNX Runtime": onnx_runtime.version(), "PyTorch": str(torch.__version__)}
    contests = [Contest(MODELS[name](), folder / name, options.cache) for name in options.models]
    peak = machine.Peak(folder)
    comparisons = [
        contest.time(peak, threads, options.rounds, options.runs) for contest in contests for threads in options.threads
    ]
    cold_builds = {
        name: mlnc.cold_build_cost(mlnc.MANIFESTS / name) for name in options.models if name == ResNet18.name
    }
    return Report(machine.cpu_name(), versions, options.rounds, options.runs, comparisons, cold_builds)


def main() -> None:
    options = parse_options()
    torch.set_num_threads(1)  # Its idle threads would spin on the cores that are being timed.
    try:
        with TemporaryDirectory() as folder:
            report = measure(options, Path(folder))
    except (OSError, EOFError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    print(as_json(report) if options.json else as_markdown(report))


if __name__ == "__main__":
    main()
