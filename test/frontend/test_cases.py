"""Published models, known pitfalls and ONNX's own operator tests, from shared/cases beside the checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from command import output

from bench.mlnc import CACHE, CASES, ONNX_SUITE, PROGRAM

SIMULATED = ("--", "--device", "cuda-sim")

pytestmark = pytest.mark.skipif(not CASES.is_dir(), reason=f"there are no cases in {CASES}")


def run_cases(*arguments):
    """Returns the names of the cases that were refused."""
    printed = output(sys.executable, CASES / "run", "--mlnc", PROGRAM, "--jobs", str(os.cpu_count()), *arguments)
    return set(re.findall(r"^refused (.*?):", printed, re.MULTILINE))


@pytest.fixture(scope="module")
def onnx_suite():
    """Written once, and renamed into place so that it is never seen in part."""
    python = CACHE / "onnx-suite-venv/bin/python"
    if not ONNX_SUITE.is_dir():
        if not python.exists():
            pytest.skip("ONNX's operator tests come with onnx 1.21.0, which `tools/check --hub` installs")
        with TemporaryDirectory(dir=CACHE) as scratch:
            subprocess.run([python, CASES / "write-onnx-suite", Path(scratch, "suite")], check=True)
            Path(scratch, "suite").rename(ONNX_SUITE)
    return ONNX_SUITE


@pytest.mark.parametrize("folder", ["models", "edges"])
def test_every_case_passes(folder):
    run_cases(CASES / folder)


def test_onnx_suite_passes_or_is_refused_by_name(onnx_suite):
    run_cases("--at-least", "0.97", onnx_suite)


@pytest.mark.parametrize("folder", ["models", "edges"])
def test_every_case_passes_in_the_gpu_simulator(folder):
    run_cases(CASES / folder, *SIMULATED)


def test_gpu_simulator_passes_the_onnx_tests_that_the_cpu_passes(onnx_suite):
    if refused := run_cases("--at-least", "0.97", onnx_suite, *SIMULATED):
        assert run_cases("--at-least", "0", *(onnx_suite / name for name in refused)) == refused
