"""Runs and times ONNX Runtime at its best."""

import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import onnxruntime

from bench.tensors import Array, Inputs

WARM_UP_RUNS = 10


def version() -> str:
    return str(onnxruntime.__version__)


def run(model: Path, inputs: Inputs) -> list[Array]:
    return list(_session(model, threads=1).run(None, inputs))


def median_ms(model: Path, inputs: Inputs, threads: int, runs: int) -> float:
    """Times the model in a new process, so that its spinning threads are gone when the next program is timed."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_median_ms, model, inputs, threads, runs).result()


def _median_ms(model: Path, inputs: Inputs, threads: int, runs: int) -> float:
    session = _session(model, threads)
    # Bound buffers spare each run the conversion of its inputs and the allocation of its outputs.
    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    outputs = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in session.run(None, inputs)]
    for output, value in zip(session.get_outputs(), outputs, strict=True):
        binding.bind_ortvalue_output(output.name, value)

    seconds = []
    for _ in range(WARM_UP_RUNS + runs):
        start = time.perf_counter()
        session.run_with_iobinding(binding)
        seconds.append(time.perf_counter() - start)
    return 1e3 * statistics.median(seconds[WARM_UP_RUNS:])


def _session(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
