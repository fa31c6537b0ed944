"""Compiles an ONNX or TFLite model with IREE, for this CPU."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

PROGRAMS = Path(sys.executable).parent
FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-opt-level=O3",
    "--iree-opt-data-tiling",
]


def main(source: Path, target: Path, _case: Path) -> int:
    with TemporaryDirectory() as scratch:
        imported = Path(scratch, "imported")
        importer: list[str | Path] = [PROGRAMS / "tosa-converter-for-tflite", "--bytecode"]
        if source.suffix == ".onnx":
            importer = [PROGRAMS / "iree-import-onnx", "--opset-version", "17"]
        status = subprocess.call([*importer, source, "-o", imported])
        return status or subprocess.call([PROGRAMS / "iree-compile", *FLAGS, imported, "-o", target])


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
