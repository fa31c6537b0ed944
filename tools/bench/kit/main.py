"""Checks this kit's artifacts, then times some beside PyTorch. Use an idle GPU. Ends with status 1 if a check fails."""

import argparse
import os
import random
import shutil
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from bench.kit import subjects
from bench.kit.cases import check_case
from bench.kit.contents import CHECKED, SUITE, TIMED, Contents
from bench.kit.contest import Contest
from bench.kit.program import OutOfTimeError, Program
from bench.kit.results import Report, Result, as_json, as_markdown
from bench.options import count, selected

MOST_JOBS = 12  # Each process has a context of its own, which takes half a gigabyte of the GPU's memory.


def parse_options(on_gpu: bool) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    jobs = min(len(os.sched_getaffinity(0)), MOST_JOBS)
    parser.add_argument("--json", type=Path, default=Path("gpu-kit.json"), metavar="FILE", help="gets all results")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="GROUP/NAME", help="patterns, as in 'edges/*'")
    parser.add_argument("--jobs", type=count, default=jobs, metavar="N", help="checks at once; timings run alone")
    parser.add_argument("--seconds", type=count, default=440, metavar="N", help="the time for the whole run")
    parser.add_argument("--rounds", type=count, default=5, metavar="N", help="turns for each side")
    parser.add_argument("--warm-up", type=count, default=50 if on_gpu else 1, metavar="N", help="untimed runs a turn")
    parser.add_argument("--runs", type=count, default=100 if on_gpu else 3, metavar="N", help="timed runs a turn")
    return parser.parse_args()


class Runner:
    def __init__(self, kit: Path, contents: Contents, options: argparse.Namespace, scratch: Path) -> None:
        self._kit, self._contents, self._options, self._scratch = kit, contents, options, scratch
        self._program = Program(kit, time.monotonic() + options.seconds)
        try:
            self._program.check_start()
        except (OSError, ValueError, OutOfTimeError) as error:
            sys.exit(f"error: the kit's program does not run on this machine: {error}")
        small = not contents.on_gpu
        self._subjects = {each.name: each for each in subjects.only_checked(small=small) + subjects.timed(small=small)}

    def run(self, group: str, results: list[Result]) -> None:
        """Fills in the results of one group."""
        print(f"running {len(results)} of {group}", file=sys.stderr, flush=True)
        shutil.unpack_archive(self._kit / f"{group}.tar.xz", self._scratch / group)
        if group == TIMED:
            torch.backends.cudnn.benchmark = True  # PyTorch at its best: cuDNN tries its algorithms on the first call.
            for result in results:
                self._judge(self._compare, result)
        else:
            check = self._compare if group == CHECKED else self._check_case
            # Should the time run out, those that ran are a sample of all, not the start of the alphabet.
            shuffled = random.Random(0).sample(results, len(results))
            with ThreadPoolExecutor(self._options.jobs) as pool:
                list(pool.map(lambda result: self._judge(check, result), shuffled))
        shutil.rmtree(self._scratch / group)
        torch.cuda.empty_cache()

    def _judge(self, check: Callable[[Result, Path], None], result: Result) -> None:
        try:
            self._program.check_time()
            check(result, self._scratch / result.group / result.name)
            result.verdict = "passed"
        except OutOfTimeError:
            result.message = "the time ran out"
        except (OSError, ValueError, RuntimeError) as error:  # The last is PyTorch's.
            result.verdict, result.message = "failed", " ".join(str(error).split())

    def _check_case(self, result: Result, folder: Path) -> None:
        check_case(self._program, folder, self._contents.groups[result.group][result.name])

    def _compare(self, result: Result, folder: Path) -> None:
        self._contents.groups[result.group][result.name].require_success()
        device = "cuda" if self._contents.on_gpu else "cpu"
        contest = Contest(self._subjects[result.name], self._program, folder, device)
        result.error = contest.check()
        if result.group == TIMED:
            contest.check_replay()
            result.timing = contest.time(self._options.rounds, self._options.warm_up, self._options.runs)


def empty_report(contents: Contents, options: argparse.Namespace) -> Report:
    versions = {"mlnc": contents.version, "PyTorch": str(torch.__version__)}
    gpu = None
    if contents.on_gpu:
        if not torch.cuda.is_available():
            sys.exit("error: this kit is built for a GPU, and PyTorch finds none")
        gpu = torch.cuda.get_device_name()
        major, minor = torch.cuda.get_device_capability()
        if 10 * major + minor < int(contents.architecture.removeprefix("sm_")):
            sys.exit(
                f"error: this kit is for {contents.architecture}, and {gpu} needs one with --cuda sm_{major}{minor}"
            )
        versions["PTX for"] = contents.architecture
    results = [
        Result(group, name, build.tensor_cores)
        for group, builds in contents.groups.items()
        for name, build in builds.items()
        if selected(group, name, options.only)
    ]
    if not results:
        sys.exit(f"error: --only matches nothing in contents.json, whose groups are {', '.join(contents.groups)}")
    return Report(gpu, contents.device, versions, options.rounds, options.warm_up, options.runs, results=results)


def main(kit: Path) -> None:
    start = time.monotonic()
    contents = Contents.read(kit)
    options = parse_options(contents.on_gpu)
    report = empty_report(contents, options)
    with TemporaryDirectory() as scratch:
        # The driver compiles an artifact's PTX once and not for every turn, even where home cannot be written.
        os.environ.setdefault("CUDA_CACHE_PATH", str(Path(scratch, "driver-cache")))
        runner = Runner(kit, contents, options, Path(scratch))
        groups = dict.fromkeys(each.group for each in report.results)
        for group in sorted(groups, key=lambda name: (name == SUITE, name == TIMED)):
            runner.run(group, [each for each in report.results if each.group == group])
            report.seconds = time.monotonic() - start
            options.json.write_text(as_json(report))
    print(as_markdown(report))
    sys.exit(0 if report.succeeded() else 1)
