"""Calls the kit's mln-run."""

import json
import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.tensors import Array

# A kernel that hangs must not take the whole run with it.
CALL_LIMIT_SECONDS = 90


class OutOfTimeError(Exception):
    """The run as a whole has used its time."""


def numbered(folder: Path, stem: str) -> list[Path]:
    return sorted(folder.glob(f"{stem}_*.npy"), key=lambda path: int(path.stem.rpartition("_")[2]))


@dataclass(frozen=True)
class Program:
    """Its methods take a folder with model.mln and input_0.npy, input_1.npy, ..."""

    kit: Path
    deadline: float  # by time.monotonic

    def run(self, folder: Path) -> list[Array]:
        with TemporaryDirectory(dir=folder) as outputs:
            self._call("run", folder, ["-o", outputs, "--threads", "1"])
            return [np.load(path) for path in numbered(Path(outputs), "output")]

    def median_ms(self, folder: Path, warm_up: int, runs: int) -> float:
        printed = self._call("bench", folder, ["--warmup", str(warm_up), "--runs", str(runs), "--json"])
        return float(json.loads(printed)["median_ms"])

    def check_time(self) -> None:
        if time.monotonic() >= self.deadline:
            raise OutOfTimeError

    def _call(self, command: str, folder: Path, options: Sequence[str]) -> str:
        self.check_time()
        inputs = [word for path in numbered(folder, "input") for word in ("-i", str(path))]
        libraries = os.pathsep.join(filter(None, [str(self.kit / "lib"), os.environ.get("LD_LIBRARY_PATH")]))
        try:
            done = subprocess.run(
                [self.kit / "bin/mln-run", command, folder / "model.mln", *inputs, *options],
                env=os.environ | {"LD_LIBRARY_PATH": libraries},
                timeout=min(CALL_LIMIT_SECONDS, self.deadline - time.monotonic()),
                capture_output=True,
                text=True,
                errors="replace",
                check=False,
            )
        except subprocess.TimeoutExpired:
            self.check_time()
            raise ValueError(f"mln-run {command} took over {CALL_LIMIT_SECONDS} s") from None
        if done.returncode != 0:
            raise ValueError(f"mln-run {command} ended with status {done.returncode}: {done.stderr}")
        return done.stdout
