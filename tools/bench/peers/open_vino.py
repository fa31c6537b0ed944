"""OpenVINO, set for latency and held to f32: on a CPU with bf16 instructions it would otherwise round to that."""

import sys
from pathlib import Path
from types import ModuleType

from bench.peers.loaded import Loaded
from bench.tensors import Array


def import_openvino() -> ModuleType:
    """Without the package through which it would report its use over the network."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino  # type: ignore[no-any-return]


def load(model: Path, inputs: list[Array], threads: int, _setting: str) -> Loaded:
    openvino = import_openvino()
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,
        "NUM_STREAMS": 1,
    }
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    for index, array in enumerate(inputs):
        request.set_input_tensor(index, openvino.Tensor(array))

    def timed_run() -> float:
        request.infer(share_outputs=True)
        return float(request.latency) / 1e3  # Its own clock, which is read in C++ around the inference.

    return Loaded(timed_run, lambda: [tensor.data for tensor in request.output_tensors])
