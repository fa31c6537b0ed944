"""Calls an application from mln-run, C, C++ and Python, as on a machine that has the runtime and no tools."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from command import BUILD, MLN_RUN

from bench.mlnc import ROOT

SOURCES = Path(__file__).parent / "clients"
PYTHON_CLIENT = """
import sys
from pathlib import Path
import mln
assert Path(mln.__file__).resolve().is_relative_to(Path.cwd())
session = mln.Session(sys.argv[1])
session.values.update(zip(sys.argv[3::2], sys.argv[4::2]))
for piece in session.stream(Path(sys.argv[2]).read_bytes()):
    sys.stdout.buffer.write(piece.encode())
"""


def deploy(artifact, folder):
    """Copies the application and the runtime, and builds the two programs against that copy."""
    if not (BUILD / "python" / "mln").is_dir():
        pytest.skip("the build left the Python package out")
    shutil.copytree(BUILD / "python" / "mln", folder / "mln")
    shutil.copy(artifact, folder / "app.mln")
    for file in [MLN_RUN, *(BUILD / "lib").glob("libmln.so*")]:
        shutil.copy(file, folder)
    flags = ["-Wall", "-Wextra", "-Werror", "-I", ROOT / "include", "-L", folder, "-lmln", "-Wl,-rpath,$ORIGIN"]
    subprocess.run(["gcc", "-std=c99", SOURCES / "client.c", *flags, "-o", folder / "c"], check=True)
    subprocess.run(["g++", "-std=c++20", SOURCES / "client.cpp", *flags, "-o", folder / "cpp"], check=True)


def answers(artifact, scratch, given, values=None):
    """What each client prints for these bytes, with these session values. Each `scratch` serves one artifact."""
    folder, values = scratch / "deployed", values or {}
    if not folder.exists():
        deploy(artifact, folder)
    (folder / "input").write_bytes(given)
    words = ["app.mln", "input", *(word for pair in values.items() for word in pair)]
    commands = {
        "mln-run": ["./mln-run", "run", "app.mln", "-i", "input", *(f"--set={name}={values[name]}" for name in values)],
        "C": ["./c", *words],
        "C++": ["./cpp", *words],
        "Python": [sys.executable, "-c", PYTHON_CLIENT, *words],
    }
    bare = {"PATH": str(folder / "nowhere"), "HOME": str(folder / "nowhere")}
    return {name: subprocess.check_output(command, cwd=folder, env=bare) for name, command in commands.items()}
