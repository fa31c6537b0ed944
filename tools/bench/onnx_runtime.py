"""Runs and times ONNX Runtime at its best."""

import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

import onnxruntime

from bench.tensors import Array, Inputs
from bench.timer import WARM_UP_RUNS, Timer


def version() -> str:
    return str(onnxruntime.__version__)


def run(model: Path, inputs: Inputs) -> list[Array]:
    return list(_session(model, threads=1).run(None, inputs))


@contextmanager
def timer(model: Path, inputs: Inputs, threads: int) -> Iterator[Timer]:
    """Keeps a session in a process of its own, which is stopped between turns so that its threads do not spin."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs, model, inputs, threads))
    process.start()
    theirs.close()

    def median_ms(runs: int) -> float:
        assert process.pid is not None
        os.kill(process.pid, signal.SIGCONT)
        ours.send(runs)
        result = float(ours.recv())
        os.kill(process.pid, signal.SIGSTOP)
        return result

    try:
        median_ms(1)  # Waits until the session is made.
        yield median_ms
    finally:
        process.kill()
        process.join()


def _serve(connection: "Connection[float, int]", model: Path, inputs: Inputs, threads: int) -> None:
    session = _session(model, threads)
    # Bound buffers spare each run the conversion of its inputs and the allocation of its outputs.
    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    outputs = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in session.run(None, inputs)]
    for output, value in zip(session.get_outputs(), outputs, strict=True):
        binding.bind_ortvalue_output(output.name, value)

    while True:
        seconds = []
        for _ in range(WARM_UP_RUNS + connection.recv()):
            start = time.perf_counter()
            session.run_with_iobinding(binding)
            seconds.append(time.perf_counter() - start)
        connection.send(1e3 * statistics.median(seconds[WARM_UP_RUNS:]))


def _session(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
