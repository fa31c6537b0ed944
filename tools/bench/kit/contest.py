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
from bench.tensors import Array

Turn = Callable[[], float]  # warms up, makes the timed runs, and returns the milliseconds for one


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
        return self._checked("mlnc", self._program.run(self._folder))

    def check_replay(self) -> None:
        self._checked("a repeated call of mlnc", self._program.replay(self._folder))

    def time(self, rounds: int, warm_up: int, runs: int) -> Timing:
        """Takes turns, so that a change in the device's clocks or temperature falls on all alike."""
        module, inputs = self._in_pytorch(DTYPES[self._subject.dtype])
        pytorch_error = self._error(module(*inputs))
        back_to_back = not self._subject.whole_model
        turns: dict[str, Turn] = {
            "mlnc": lambda: self._program.milliseconds(self._folder, warm_up, runs, back_to_back=back_to_back),
            "pytorch": lambda: self._milliseconds(lambda: module(*inputs), warm_up, runs),
        }
        target = self._subject.target
        if self._subject.streams_weights:
            (matrix,) = module.parameters()
            duplicate = torch.empty_like(matrix)
            turns["copy"] = lambda: self._milliseconds(lambda: duplicate.copy_(matrix), warm_up, runs)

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

    def _error(self, output: Tensor) -> float:
        return float((output.to(self._expected) - self._expected).abs().max() / self._expected.abs().max())

    def _checked(self, who: str, outputs: list[Array]) -> float:
        (output,) = map(torch.from_numpy, outputs)
        if output.shape != self._expected.shape:
            raise ValueError(f"{who} gives the shape {list(output.shape)}, not {list(self._expected.shape)}")
        error, tolerance = self._error(output), TOLERANCES[self._subject.dtype]
        if np.isnan(error) or error > tolerance:
            raise ValueError(f"{who} is off by {error:.1e} of the largest output, and {tolerance:.0e} is allowed")
        return error

    def _milliseconds(self, call: Callable[[], object], warm_up: int, runs: int) -> float:
        """As `mln-run bench` does it. A model's time is its latency: one call, and the wait for the device.

        Kernels run back to back, or the same latency on both sides would pull their ratio towards 1.
        """
        wait = torch.cuda.current_stream().synchronize if self._device == "cuda" else lambda: None

        def time_of(calls: int) -> float:
            start = time.perf_counter()
            for _ in range(calls):
                call()
            wait()
            return 1e3 * (time.perf_counter() - start) / calls

        with torch.inference_mode():
            time_of(warm_up)
            return statistics.median(time_of(1) for _ in range(runs)) if self._subject.whole_model else time_of(runs)


def _median_ratio(numerators: list[float], denominators: list[float]) -> float:
    return statistics.median(above / below for above, below in zip(numerators, denominators, strict=True))


def _bandwidth(matrix_bytes: int, times: dict[str, list[float]]) -> Bandwidth:
    """The product reads the matrix once. The copy reads it and writes it, and both count."""
    return Bandwidth(
        mlnc_gb_per_s=matrix_bytes / statistics.median(times["mlnc"]) / 1e6,
        copy_gb_per_s=2 * matrix_bytes / statistics.median(times["copy"]) / 1e6,
        share=_median_ratio(times["copy"], times["mlnc"]) / 2,
    )
