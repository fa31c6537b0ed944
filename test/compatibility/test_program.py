"""A C++ program that was written for an earlier release's runtime must keep compiling and running."""

import platform
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
COMPILE = ["c++", "-std=c++20", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'include'}", HERE / "released_program.cpp"]


def test_it_compiles_without_exceptions():
    subprocess.run([*COMPILE, "-fno-exceptions", "-fno-rtti", "-fsyntax-only"], check=True)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the stored code is for x86-64")
def test_it_runs_even_while_it_exits(tmp_path):
    library = ROOT / "build/lib"
    linking = [f"-L{library}", f"-Wl,-rpath,{library}", "-lmln", "-fsanitize=address"]
    subprocess.run([*COMPILE, *linking, "-o", tmp_path / "program"], check=True)
    done = subprocess.run(
        [tmp_path / "program", HERE / "0.1.0/tiny.mln"],
        env={"ASAN_OPTIONS": "detect_leaks=0"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("ran\nerror: wrong number of inputs: the model takes 2, but got 0\n") == 2
