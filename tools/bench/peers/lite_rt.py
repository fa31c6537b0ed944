"""LiteRT. The settings are "XNNPACK", with its newest operators, and "built-in", for its own kernels alone."""

from pathlib import Path

from ai_edge_litert.interpreter import Interpreter, OpResolverType

from bench.peers.loaded import Loaded, timing
from bench.tensors import Array

RESOLVERS = {"XNNPACK": OpResolverType.AUTO, "built-in": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES}


def load(model: Path, inputs: list[Array], threads: int, setting: str) -> Loaded:
    interpreter = Interpreter(
        str(model),
        num_threads=threads,
        experimental_op_resolver_type=RESOLVERS[setting],
        experimental_default_delegate_latest_features=setting == "XNNPACK",
    )
    interpreter.allocate_tensors()
    # onnx2tf changes the order of inputs. Those of one size keep theirs here.
    ports = sorted(interpreter.get_input_details(), key=lambda port: port["shape"].prod())
    for port, array in zip(ports, sorted(inputs, key=lambda array: array.size), strict=True):
        # litert-torch narrows indices to 32 bits.
        interpreter.set_tensor(port["index"], array.reshape(port["shape"]).astype(port["dtype"], casting="same_kind"))
    return Loaded(
        timing(interpreter._interpreter.Invoke, 0),
        lambda: [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()],
        timing(interpreter._interpreter.NumTensors, 0),
    )
