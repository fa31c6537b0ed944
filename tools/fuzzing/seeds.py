"""The inputs that fuzzing starts from: what the tests hold or make, cut small, since small inputs run fast."""

import io
import json
import os
import re
import struct
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "test"
LARGEST_INPUT = 32768
LARGEST_MODEL = 6000


def files(folder: Path, *patterns: str) -> Iterator[bytes]:
    return (path.read_bytes() for pattern in patterns for path in folder.rglob(pattern) if path.is_file())


def made_by_tests(folder: str, *patterns: str) -> list[bytes]:
    """The files that tests have saved by the time that they first call mlnc, which is a program that only fails."""
    with TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "pytest", "--tb=no", "--basetemp", scratch, "-k", "not exports", folder]
        subprocess.run(command, cwd=ROOT, env=os.environ | {"MLNC": "false"}, stdout=subprocess.DEVNULL, check=False)
        return list(files(Path(scratch), *patterns))


def texts(*first_words: bytes) -> Iterator[bytes]:
    """The text IR that starts with one of the words, from the tests' files and their raw strings."""
    strings = (text for source in files(TESTS, "*_test.cpp") for text in re.findall(rb'(?s)R"\((.*?)\)"', source))
    return (text for text in (*strings, *files(TESTS, "*.ir")) if text.lstrip().startswith(first_words))


def graphs() -> Iterator[bytes]:
    for text in texts(b"//", b"dimension", b"entrypoint"):
        dimensions = b"".join(re.findall(rb"(?m)^dimension .*\n", text))
        yield from (dimensions + each for each in re.findall(rb"(?ms)^entrypoint .*?^\}", text))


def records() -> Iterator[bytes]:
    for record in map(json.loads, files(TESTS, "*.record.json")):
        for steps in (record["graph"], *record["kernels"]):
            del steps["steps"][2:]
        yield json.dumps(record | {"kernels": record["kernels"][:2]}).encode()
        yield json.dumps(record["kernels"][-1]["steps"]).encode()
    yield b'Step(map #7, 3; size = 6, order = [1, 0], name = "a", bound = min(n, 4) + 1, exact = true)'


def artifacts() -> Iterator[bytes]:
    for artifact in files(TESTS, "*.mln"):
        yield artifact
        with tarfile.open(fileobj=io.BytesIO(artifact)) as archive:
            metadata = json.load(archive.extractfile("metadata.json") or io.BytesIO())
        for entrypoint in metadata["model"]["entrypoints"]:
            del entrypoint["calls"][1:]
        yield json.dumps(metadata).encode()


def arrays() -> Iterator[bytes]:
    import numpy as np

    for dtype in ("?", "u1", ">i2", "<f2", "<f4", ">f8"):
        for shape in ((), (0,), (3,), (2, 0, 3), (2, 1, 3)):
            array = np.ones(shape, dtype)
            for version, laid_out in (((1, 0), array), ((2, 0), array.T)):
                file = io.BytesIO()
                np.lib.format.write_array(file, laid_out, version)
                yield file.getvalue()


def archives() -> Iterator[bytes]:
    import numpy as np

    for save in (np.savez, np.savez_compressed):
        # Without a threshold, sizes and offsets are written as they are beyond 2 GiB.
        for threshold in (2**31 - 1, 0):
            file = io.BytesIO()
            with mock.patch.object(zipfile, "ZIP64_LIMIT", threshold):
                save(file, np.ones(3, "u1"), mask=np.zeros((2, 40), "<f4"))
            yield file.getvalue()


def safetensors() -> Iterator[bytes]:
    yield from files(TESTS, "*.safetensors")
    for shape, size in (([2, 3], 12), ([], 2), ([0, 4, 4], 0), ([4, 4, 0], 0)):
        header = json.dumps({"w": {"dtype": "F16", "shape": shape, "data_offsets": [0, size]}}).encode()
        yield struct.pack("<Q", len(header)) + header + bytes(size)


def ggufs() -> Iterator[bytes]:
    return iter(made_by_tests("test/frontend/checkpoints", "*.gguf"))


def onnx_models() -> Iterator[bytes]:
    from bench.mlnc import CASES, ONNX_SUITE
    from fuzzing.pieces import onnx_pieces

    yield from files(CASES / "edges", "*.onnx")
    # The expanded tests spell one operator out in dozens of others.
    yield from (path.read_bytes() for path in ONNX_SUITE.glob("*/*.onnx") if "expanded" not in path.parent.name)
    for model in made_by_tests("test/frontend/onnx_models", "*.onnx"):
        yield from onnx_pieces(model)


def circle_models() -> Iterator[bytes]:
    from fuzzing.pieces import circle_pieces

    for model in made_by_tests("test/frontend/tflite_models", "*.tflite", "*.circle"):
        yield from circle_pieces(model)


SOURCES: dict[str, Callable[[], Iterator[bytes]]] = {
    "circle": circle_models,
    "gguf": ggufs,
    "graph": graphs,
    "loop": lambda: texts(b"kernel", b"program"),
    "mln": artifacts,
    "npy": arrays,
    "npz": archives,
    "onnx": onnx_models,
    "record": records,
    "safetensors": safetensors,
}


def seeds_of(target: str) -> list[bytes]:
    largest = LARGEST_MODEL if target in ("circle", "onnx") else LARGEST_INPUT
    return [seed for seed in SOURCES[target]() if len(seed) <= largest]
