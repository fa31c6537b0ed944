"""What libmln.so exports, needs and weighs."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[3]
LIBRARY = ROOT / "build/lib/libmln.so"


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_it_exports_the_c_api_and_nothing_else():
    header = (ROOT / "include/mln/c/runtime.h").read_text()
    declared = set(re.findall(r"^\w[\w *]* (mln_\w+)\(", header, re.MULTILINE))
    listed = output_of("nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY).split()
    assert "mln_session_invoke" in declared
    assert {name.partition("@")[0] for name in listed} - {"MLN_1"} == declared


def test_it_needs_only_the_c_and_cpp_libraries():
    dynamic = output_of("readelf", "--dynamic", LIBRARY)
    needed = set(re.findall(r"\(NEEDED\).*\[(lib[^.]+)\.so", dynamic))
    assert {"libc"} <= needed <= {"libc", "libm", "libstdc++", "libgcc_s"}
    assert re.search(r"\(SONAME\).*\[libmln\.so\.1\]", dynamic)


def test_it_is_under_a_megabyte_when_stripped(tmp_path):
    output_of("strip", "-o", tmp_path / "stripped.so", LIBRARY)
    assert (tmp_path / "stripped.so").stat().st_size < 1_000_000
