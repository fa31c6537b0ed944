"""ONNX Runtime, with all its graph optimisations."""

from pathlib import Path

import onnxruntime

from bench.peers.loaded import Loaded, timing
from bench.tensors import Array


def session_of(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def run(session: onnxruntime.InferenceSession, inputs: list[Array]) -> list[Array]:
    return list(session.run(None, {port.name: array for port, array in zip(session.get_inputs(), inputs, strict=True)}))


def load(model: Path, inputs: list[Array], threads: int, _setting: str) -> Loaded:
    session = session_of(model, threads)
    # Bound buffers spare each run the conversion of its inputs and the allocation of its outputs.
    binding = session.io_binding()
    for port, array in zip(session.get_inputs(), inputs, strict=True):
        binding.bind_cpu_input(port.name, array)
    outputs = [onnxruntime.OrtValue.ortvalue_from_numpy(0 * array) for array in run(session, inputs)]
    for port, value in zip(session.get_outputs(), outputs, strict=True):
        binding.bind_ortvalue_output(port.name, value)
    return Loaded(
        timing(session._sess.run_with_iobinding, binding._iobinding, None),
        lambda: [value.numpy() for value in outputs],
        timing(binding._iobinding.synchronize_inputs),
    )
