"""Searches with a runner that makes its times up, and with more time than they need."""

import json
import shlex
import sys
from pathlib import Path

from command import MLN_RUN, build, result_of

FIXED = ("--dim", "n=7")


def fake(mode="faster", program=MLN_RUN, threads=1):
    words = [sys.executable, "-S", Path(__file__).parent / "tune/fake_runner.py", program, mode]
    return "--runner", shlex.join(map(str, words)), "--time", "1h", "--threads", threads


def tune(*arguments):
    return result_of("tune", *arguments)


def steps_in(file):
    return {kernel["hash"]: kernel["steps"] for kernel in json.loads(Path(file).read_text())["kernels"]}


def steps_of_build(model, *flags):
    return steps_in(build(model, *flags).with_suffix(".record.json"))
