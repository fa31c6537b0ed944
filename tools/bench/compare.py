"""Checks mlnc and ONNX Runtime against PyTorch on one model, then times them in turn."""

import statistics
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path

from bench import export, mlnc, onnx_runtime
from bench.machine import Peak, only_cpus
from bench.reference import Reference
from bench.report import Comparison, Speed
from bench.tensors import Inputs, check_outputs
from bench.timer import Timer

ROUNDS_PER_PEAK = 10


@dataclass(frozen=True)
class Contestant:
    model: Path
    timer: Callable[[Path, Inputs, int], AbstractContextManager[Timer]]
    error: float


class Contest:
    """One model, built for every contestant and found to give the right results."""

    def __init__(self, reference: Reference, folder: Path, cache: Path) -> None:
        self._name = reference.name
        self._inputs = reference.benchmark_inputs()
        self._operations = reference.operations(self._inputs)
        expected = reference.outputs(self._inputs)

        artifact = mlnc.build(self._name, folder)
        error = check_outputs(f"mlnc's {self._name}", mlnc.run(artifact, self._inputs), expected)
        self._ours = Contestant(artifact, mlnc.timer, error)

        self._peers = []
        for model in export.onnx_files(reference, cache):
            error = check_outputs(str(model), onnx_runtime.run(model, self._inputs), expected)
            self._peers.append(Contestant(model, onnx_runtime.timer, error))

    def time(self, peak: Peak, threads: int, rounds: int, runs: int) -> Comparison:
        """Takes many short turns on the same CPUs, so that a change in their speed falls on all contestants alike."""
        print(f"timing {self._name}, threads = {threads}", file=sys.stderr)
        times: dict[Contestant, list[float]] = {contestant: [] for contestant in [self._ours, *self._peers]}
        with only_cpus(threads), ExitStack() as stack:
            timers = {each: stack.enter_context(each.timer(each.model, self._inputs, threads)) for each in times}
            peak_gflops = 0.0
            for index in range(rounds):
                if index % ROUNDS_PER_PEAK == 0:
                    peak_gflops = max(peak_gflops, peak.gflops(threads))
                for contestant in times if index % 2 == 0 else reversed(times):
                    times[contestant].append(timers[contestant](runs))

        ratios = {
            peer: [theirs / ours for theirs, ours in zip(times[peer], times[self._ours], strict=True)]
            for peer in self._peers
        }
        best_peer = min(self._peers, key=lambda peer: statistics.median(ratios[peer]))
        ours = self._speed(self._ours, times[self._ours], peak_gflops)
        theirs = self._speed(best_peer, times[best_peer], peak_gflops)
        return Comparison(
            model=self._name,
            threads=threads,
            operations=self._operations,
            peak_gflops=peak_gflops,
            mlnc=ours,
            onnx_runtime=theirs,
            onnx_form=best_peer.model.stem,
            ratio=statistics.median(ratios[best_peer]),
        )

    def _speed(self, contestant: Contestant, rounds_ms: Sequence[float], peak_gflops: float) -> Speed:
        median_ms = statistics.median(rounds_ms)
        gflops = self._operations / median_ms / 1e6
        return Speed(median_ms, list(rounds_ms), gflops, gflops / peak_gflops, contestant.error)
