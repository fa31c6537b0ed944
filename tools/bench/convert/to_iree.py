"""Compiles an ONNX or TFLite model with IREE, for this CPU."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ai_edge_litert import schema_py_generated as schema
from flatbuffers import Builder

PROGRAMS = Path(sys.executable).parent
FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-opt-level=O3",
    "--iree-opt-data-tiling",
    "--iree-llvmcpu-stack-allocation-limit=1048576",  # Its own limit of 32 KiB refuses MiniLM.
]
IM2COL = "--iree-global-opt-use-im2col-for-convs"  # It more than doubles the speed of dense convolutions.


def with_fixed_shapes(tflite: Path, target: Path) -> Path:
    model = schema.ModelT.InitFromPackedBuf(tflite.read_bytes())
    for graph in model.subgraphs:
        for tensor in graph.tensors:
            tensor.shapeSignature = None
    builder = Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    target.write_bytes(builder.Output())
    return target


def main(source: Path, target: Path, _case: Path) -> int:
    with TemporaryDirectory() as scratch:
        imported = Path(scratch, "imported")
        importer: list[str | Path] = [PROGRAMS / "iree-import-onnx", "--opset-version", "17", source]
        if source.suffix == ".tflite":
            fixed = with_fixed_shapes(source, Path(scratch, "model.tflite"))
            importer = [PROGRAMS / "tosa-converter-for-tflite", "--bytecode", fixed]
        if status := subprocess.call([*importer, "-o", imported]):
            return status
        compiler: list[str | Path] = [PROGRAMS / "iree-compile", *FLAGS, imported, "-o", target]
        return subprocess.call([*compiler, IM2COL]) and subprocess.call(compiler)


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
