"""Builds a tiny model, and offers each way to call it."""

import ctypes
import shutil
import struct
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import mln
import numpy as np
import onnx
from onnx import numpy_helper

from bench import mlnc
from bench.peers.onnx_runtime import session_of
from bench.tensors import Array

# Makes so many calls, and returns the last one's output.
Caller = Callable[[int], Array]

DIRECT = "the object's function"
SOURCES = Path(__file__).parent
WIDTH = 16
LAYER = f"""
<ir_version: 8, opset_import: ["" : 17]>
tiny (float[1, {WIDTH}] x) => (float[1, {WIDTH}] y) {{
    product = MatMul(x, weights)
    y = Relu(product)
}}
"""


class Tiny:
    """One dense layer, as an ONNX file, an object, and an application that calls it in a loop."""

    def __init__(self, folder: Path) -> None:
        generator = np.random.default_rng(0)
        weights = generator.standard_normal((WIDTH, WIDTH), np.float32)
        self.x = generator.standard_normal((1, WIDTH), np.float32)
        self.expected = np.maximum(self.x @ weights, 0)

        self._onnx, self._artifact = folder / "tiny.onnx", folder / "tiny.mln"
        model = onnx.parser.parse_model(LAYER)
        model.graph.initializer.append(numpy_helper.from_array(weights, "weights"))
        onnx.save(model, self._onnx)
        for name in ("synps.toml", "repeater.cpp"):
            shutil.copy(SOURCES / name, folder)
        subprocess.run([mlnc.PROGRAM, "build", folder, "-o", folder], stdout=subprocess.DEVNULL, check=True)
        self._library = _compile_callers(folder)

    @contextmanager
    def callers(self, threads: int | None) -> Iterator[dict[str, Caller]]:
        """None means each runtime's default."""
        session = ctypes.c_void_p(self._library.open_session(bytes(self._artifact), ctypes.c_size_t(threads or 0)))
        if not session:
            raise ValueError("C++ cannot open the tiny model")
        handle = ctypes.c_void_p(self._library.handle_of(session))
        ours, theirs = mln.Session(self._artifact, threads=threads), session_of(self._onnx, threads or 0)

        def from_python(count: int) -> Array:
            x = self.x
            for _ in range(count):
                outputs = ours.run({"x": x})
            return outputs["y"]

        def from_orchestration(count: int) -> Array:
            return np.frombuffer(ours.invoke(struct.pack("<Q", count) + self.x.tobytes()), np.float32)[None]

        def from_onnx_runtime(count: int) -> Array:
            x = self.x
            for _ in range(count):
                outputs = theirs.run(None, {"x": x})
            return np.asarray(outputs[0])

        try:
            yield {
                DIRECT: self._native("call_object", handle),
                "C, `mln_session_run_into`": self._native("call_run_into", handle),
                "C, `mln_session_run`": self._native("call_run", handle),
                "C++, `Session::run`": self._native("call_cpp", session),
                "orchestration, `session.invoke`": from_orchestration,
                "Python, `Session.run`": from_python,
                "ONNX Runtime's Python, `run`": from_onnx_runtime,
            }
        finally:
            self._library.close_session(session)

    def _native(self, function: str, session: ctypes.c_void_p) -> Caller:
        def call(count: int) -> Array:
            y = np.full_like(self.x, np.nan)
            if status := self._library[function](session, ctypes.c_size_t(count), self.x.ctypes, y.ctypes):
                raise ValueError(f"{function} gives {mln.Status(status).name}")
            return y

        return call


def _compile_callers(folder: Path) -> ctypes.CDLL:
    """They use the libmln.so that the Python package has loaded."""
    (runtime,) = Path(mln.__file__).parent.glob("libmln.so*")
    flags: list[str | Path] = ["-O2", "-fPIC", "-I", mlnc.ROOT / "include", "-I", folder]
    subprocess.run(["clang-22", *flags, "-c", SOURCES / "callers.c", "-o", folder / "callers.o"], check=True)
    inputs = [SOURCES / "callers.cpp", folder / "callers.o", folder / "tiny.o", runtime]
    subprocess.run(["clang++-22", "-std=c++20", *flags, "-shared", *inputs, "-o", folder / "callers.so"], check=True)
    library = ctypes.CDLL(str(folder / "callers.so"))
    library.open_session.restype = library.handle_of.restype = ctypes.c_void_p
    return library
