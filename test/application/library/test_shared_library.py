"""What libmln.so exports, needs and weighs."""

import re

from command import BUILD, output

from bench.mlnc import ROOT

LIBRARY = BUILD / "lib/libmln.so"


def test_it_exports_the_c_api_and_nothing_else():
    header = (ROOT / "include/mln/c/runtime.h").read_text()
    declared = set(re.findall(r"^\w[\w *]* (mln_\w+)\(", header, re.MULTILINE))
    listed = output("nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY).split()
    assert "mln_session_invoke" in declared
    assert {name.partition("@")[0] for name in listed} - {"MLN_1"} == declared


def test_it_needs_only_the_c_and_cpp_libraries():
    dynamic = output("readelf", "--dynamic", LIBRARY)
    needed = set(re.findall(r"\(NEEDED\).*\[(lib[^.]+)\.so", dynamic))
    assert {"libc"} <= needed <= {"libc", "libm", "libstdc++", "libgcc_s"}
    assert re.search(r"\(SONAME\).*\[libmln\.so\.1\]", dynamic)


def test_it_is_under_a_megabyte_when_stripped(tmp_path):
    output("strip", "-o", tmp_path / "stripped.so", LIBRARY)
    assert (tmp_path / "stripped.so").stat().st_size < 1_000_000
