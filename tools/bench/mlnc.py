"""Calls the mlnc program: build/bin/mlnc, or the one that $MLNC names. Its messages go to standard error."""

import json
import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bench.tensors import Array, Inputs

ROOT = Path(__file__).resolve().parents[2]
MANIFESTS = ROOT / "manifests"
CASES = ROOT.parent / "shared/cases"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mlnc-tools"
ONNX_SUITE = CACHE / "onnx-suite-1.21.0"  # as cases; test/frontend/test_cases.py writes them
PROGRAM = os.environ.get("MLNC") or ROOT / "build/bin/mlnc"


@dataclass(frozen=True)
class BuildCost:
    seconds: float
    megabytes: float  # the peak of the largest process: mlnc, or the C++ compiler that it starts


def version() -> str:
    return _call("--version").split()[-1]


def build(name: str, folder: Path) -> Path:
    """Builds manifests/NAME into the folder, and returns the artifact."""
    _call("build", MANIFESTS / name, "-o", folder)
    return folder / f"{name.replace('-', '_')}.mln"


def cold_build_cost(subject: Path, *flags: str, output: Path | None = None) -> BuildCost:
    """Builds a manifest or a model with nothing cached but its weights."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # A child of this process would start with this process's peak memory as its own, so GNU time goes between.
        timed: list[str | Path] = ["time", "--format=%e %M", "--output", folder / "cost"]
        command = [*timed, PROGRAM, "build", subject, "-o", output or folder / "build", *flags]
        environment = os.environ | {"MLN_CACHE_DIR": str(folder / "cache")}
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
        seconds, kibibytes = map(float, (folder / "cost").read_text().split())
    return BuildCost(seconds, kibibytes * 1024 / 1e6)


def run(artifact: Path, inputs: Inputs) -> list[Array]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _call("run", artifact, *_save(inputs, folder), "-o", folder)
        count = len(list(folder.glob("output_*.npy")))
        return [np.load(folder / f"output_{index}.npy") for index in range(count)]


def bench(artifact: Path, inputs: Iterable[Path], *options: str | Path) -> dict[str, Any]:
    given = [word for path in inputs for word in ("-i", str(path))]
    return dict(json.loads(_call("bench", artifact, *given, *options, "--json")))


def _save(inputs: Inputs, folder: Path) -> list[str]:
    """Writes the inputs to the folder, and returns the options that give them to the model in order."""
    options = []
    for name, array in inputs.items():
        path = folder / f"input_{name}.npy"
        np.save(path, np.ascontiguousarray(array))
        options += ["-i", str(path)]
    return options


def _call(*arguments: str | Path) -> str:
    return subprocess.check_output([PROGRAM, *arguments], text=True)
