"""Published models, known pitfalls and ONNX's own operator tests, from shared/cases beside the checkout."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from bench.mlnc import PROGRAM, ROOT

CASES = ROOT.parent / "shared/cases"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mlnc-tools"

pytestmark = pytest.mark.skipif(not CASES.is_dir(), reason=f"there are no cases in {CASES}")


def run_cases(*arguments):
    command = [sys.executable, CASES / "run", "--mlnc", PROGRAM, "--jobs", str(os.cpu_count()), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def onnx_suite():
    """Written once, and renamed into place so that it is never seen in part."""
    suite, python = CACHE / "onnx-suite-1.21.0", CACHE / "onnx-suite-venv/bin/python"
    if not suite.is_dir():
        if not python.exists():
            pytest.skip("ONNX's operator tests come with onnx 1.21.0, which `tools/check --hub` installs")
        with TemporaryDirectory(dir=CACHE) as scratch:
            subprocess.run([python, CASES / "write-onnx-suite", Path(scratch, "suite")], check=True)
            Path(scratch, "suite").rename(suite)
    return suite


@pytest.mark.parametrize("folder", ["models", "edges"])
def test_every_case_passes(folder):
    run_cases(CASES / folder)


def test_onnx_suite_passes_or_is_refused_by_name(onnx_suite):
    run_cases("--at-least", "0.97", onnx_suite)
