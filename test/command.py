"""Calling mlnc and other programs, and reading what they leave."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.mlnc import PROGRAM

BUILD = Path(PROGRAM).resolve().parents[1]
MLN_RUN = BUILD / "bin/mln-run"


def output(*command, **options):
    """What a program prints. It must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def read_terminal(screen):
    """All that programs write to a pseudo-terminal until the last has closed it. Closes this end too."""
    shown = b""
    with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as reader:  # Linux ends a terminal with an error.
        while piece := reader.read(4096):
            shown += piece
    return shown


def mlnc(*arguments, status=0):
    done = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def result_of(*arguments, status=0):
    """What the command answers with --json."""
    return json.loads(mlnc(*arguments, "--json", status=status).stdout)


def build(model, *flags):
    """Builds beside the model, and returns the artifact."""
    folder = Path(model).parent / "build"
    mlnc("build", model, "-o", folder, "--name", "model", *flags)
    return folder / "model.mln"


def report_of(artifact):
    return json.loads(artifact.with_suffix(".report.json").read_text())


def record_of(artifact):
    return json.loads(artifact.with_suffix(".record.json").read_text())


def workspace_over_live(artifact):
    """The workspace for one thread, as a multiple of the tensors that are live at once."""
    (entry,) = report_of(artifact)["entrypoints"]
    return (entry["workspace_bytes"] + entry["workspace_bytes_per_worker"]) / entry["live_bytes"]


def refusal(model, *flags):
    """The message of a build that must fail."""
    return mlnc("build", model, "-o", Path(model).parent / "build", *flags, status=1).stderr


def run(artifact, inputs, status=0):
    """The outputs for a list of arrays, or the message if the run must fail."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        options = []
        for index, array in enumerate(inputs):
            np.save(folder / f"input_{index}.npy", array)
            options += ["-i", folder / f"input_{index}.npy"]
        done = mlnc("run", artifact, *options, "-o", folder, status=status)
        count = len(list(folder.glob("output_*.npy")))
        return done.stderr if status else [np.load(folder / f"output_{index}.npy") for index in range(count)]


def assert_close(outputs, expected, tolerance=1e-5):
    """Floats must be within the tolerance of the largest finite value, and everything else equal."""
    assert [(each.dtype, each.shape) for each in outputs] == [(each.dtype, each.shape) for each in expected]
    for got, want in zip(outputs, expected, strict=True):
        if want.dtype.kind == "f":
            largest = float(np.abs(want[np.isfinite(want)]).max(initial=0))
            np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * largest)
        else:
            np.testing.assert_array_equal(got, want)


def random(*shape, dtype=np.float32, seed=0):
    """Floats are normal, and integers from 0 to 6."""
    generator = np.random.default_rng([seed, *shape])
    values = generator.standard_normal(shape) if np.dtype(dtype).kind == "f" else generator.integers(0, 7, shape)
    return np.asarray(values).astype(dtype)
