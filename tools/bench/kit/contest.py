"""Checks an artifact against PyTorch, then times the two in turn."""

import copy
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from bench.kit.program import Program
from bench.kit.results import Bandwidth, Timing
from bench.kit.subjects import DTYPES, TOLERANCES, Subject, converted

Turn = Callable[[], float]  # warms up, makes the timed runs, and returns their median in milliseconds


class Contest:
    def __init__(self, subject: Subject, program: Program, folder: Path, device: str) -> None:
        """The device is PyTorch's. The reference is the same module in f64."""
        self._subject, self._program, self._folder, self._device = subject, program, folder, device
        self._module, self._inputs = subject.module(), subject.inputs()
        for position, tensor in enumerate(self._inputs):
            np.save(folder / f"input_{position}.npy", tensor.numpy())
        module, inputs = self._in_pytorch(torch.float64)
        self._expected: Tensor = module(*inputs)

    def check(self) -> float:
        """Returns the artifact's largest error as a share of the largest output. Raises if that is too much."""
        (output,) = map(torch.from_numpy, self._program.run(self._folder))
        return self._error("mlnc", output)

    def time(self, rounds: int, warm_up: int, runs: int) -> Timing:
        """Takes turns, so that a change in the device's clocks or temperature falls on all alike."""
        module, inputs = self._in_pytorch(DTYPES[self._subject.dtype])
        pytorch_error = self._error("PyTorch", module(*inputs))
        turns: dict[str, Turn] = {
            "mlnc": lambda: self._program.median_ms(self._folder, warm_up, runs),
            "pytorch": lambda: self._median_ms(lambda: module(*inputs), warm_up, runs),
        }
        target = self._subject.target
        if self._subject.streams_weights:
            (matrix,) = module.parameters()
            duplicate = torch.empty_like(matrix)
            turns["copy"] = lambda: self._median_ms(lambda: duplicate.copy_(matrix), warm_up, runs)

        times: dict[str, list[float]] = {name: [] for name in turns}
        for index in range(rounds):
            for name in turns if index % 2 == 0 else reversed(turns):
                times[name].append(turns[name]())

        ratio = _median_ratio(times["pytorch"], times["mlnc"])
        bandwidth = _bandwidth(matrix.nbytes, times) if self._subject.streams_weights else None
        reached = bandwidth.share if bandwidth else ratio
        return Timing(times, ratio, bandwidth, target, None if target is None else reached >= target, pytorch_error)

    def _in_pytorch(self, dtype: torch.dtype) -> tuple[nn.Module, list[Tensor]]:
        return copy.deepcopy(self._module).to(self._device, dtype), converted(self._inputs, self._device, dtype)

    def _error(self, who: str, output: Tensor) -> float:
        if output.shape != self._expected.shape:
            raise ValueError(f"{who} gives the shape {list(output.shape)}, not {list(self._expected.shape)}")
        error = float((output.to(self._expected) - self._expected).abs().max() / self._expected.abs().max())
        tolerance = TOLERANCES[self._subject.dtype]
        if np.isnan(error) or error > tolerance:
            raise ValueError(f"{who} is off by {error:.1e} of the largest output, and {tolerance:.0e} is allowed")
        return error

    def _median_ms(self, call: Callable[[], object], warm_up: int, runs: int) -> float:
        """As `mln-run bench` does it: the host's clock around one call and the wait for the device."""
        wait = torch.cuda.current_stream().synchronize if self._device == "cuda" else lambda: None
        seconds = []
        with torch.inference_mode():
            for _ in range(warm_up + runs):
                start = time.perf_counter()
                call()
                wait()
                seconds.append(time.perf_counter() - start)
        return 1e3 * statistics.median(seconds[warm_up:])


def _median_ratio(numerators: list[float], denominators: list[float]) -> float:
    return statistics.median(above / below for above, below in zip(numerators, denominators, strict=True))


def _bandwidth(matrix_bytes: int, times: dict[str, list[float]]) -> Bandwidth:
    """The product reads the matrix once. The copy reads it and writes it, and both count."""
    return Bandwidth(
        mlnc_gb_per_s=matrix_bytes / statistics.median(times["mlnc"]) / 1e6,
        copy_gb_per_s=2 * matrix_bytes / statistics.median(times["copy"]) / 1e6,
        share=_median_ratio(times["copy"], times["mlnc"]) / 2,
    )
