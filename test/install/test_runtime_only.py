"""The runtime and the wheel build from a copy of the sources without the compiler's dependencies, and outlive it."""

import os
import shutil
import sys
import zipfile

import pytest
from command import BUILD, output
from installed import answer_through_pkg_config, files_in, install, needs_x86, settings, try_out

from bench.mlnc import ROOT, version

pytestmark = needs_x86

COMPILER_ONLY = {"LLVM_DIR", "LLD_DIR", "tomlplusplus_DIR", "CURL_INCLUDE_DIR", "MLN_ISL", "MLN_PROTOBUF"}


@pytest.fixture
def options():
    """Those of the main build, so that ccache has every object."""
    known = settings(BUILD)
    if known.get("CMAKE_CXX_COMPILER_LAUNCHER") != "ccache":
        pytest.skip("without ccache this takes minutes; `tools/check-packages runtime` does it")
    assert known.keys() >= COMPILER_ONLY
    names = ["CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_CXX_COMPILER_LAUNCHER", "CMAKE_EXE_LINKER_FLAGS"]
    return [f"{name}={known[name]}" for name in [*names, "MLN_PRECOMPILED", "MLN_WERROR"]]


@pytest.fixture
def sources(tmp_path, monkeypatch):
    copy = tmp_path / "sources"
    for name in ("cmake", "docs", "include", "lib", "third_party", "tools"):
        shutil.copytree(ROOT / name, copy / name)
    for name in ("CMakeLists.txt", "README.md"):
        shutil.copy(ROOT / name, copy)
    monkeypatch.setenv("CCACHE_BASEDIR", str(copy))
    monkeypatch.setenv("CCACHE_SLOPPINESS", "pch_defines,time_macros")
    return copy


def test_the_runtime_alone(options, sources, tmp_path):
    build = sources / "build"
    output("cmake", "-S", sources, "-B", build, "-GNinja", "-DMLN_RUNTIME_ONLY=ON", *(f"-D{each}" for each in options))
    assert settings(build).keys() & COMPILER_ONLY == set()
    output("cmake", "--build", build, "--target", "mln_installed")
    prefix = install(build, tmp_path)
    shutil.rmtree(sources)

    assert files_in(prefix) == files_in(install(BUILD, tmp_path / "component", "--component", "runtime"))
    try_out(prefix, tmp_path, "runtime")
    assert answer_through_pkg_config(prefix, tmp_path) == "large"


def test_the_wheel(options, sources, tmp_path):
    pytest.importorskip("scikit_build_core", reason="this test needs what `tools/check --hub` installs")
    build = sources / "build"
    choices = [f"--config-settings=cmake.define.{each}" for each in options] + [f"--config-settings=build-dir={build}"]
    pip = [sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", "--no-index"]
    output(*pip, *choices, "--wheel-dir", tmp_path, sources / "tools/python")
    assert settings(build).keys() & (COMPILER_ONLY | {"CLI11_DIR", "spdlog_DIR"}) == set()
    shutil.rmtree(sources)

    with zipfile.ZipFile(tmp_path / f"mln-{version()}-cp311-abi3-linux_x86_64.whl") as wheel:
        wheel.extractall(tmp_path / "site")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    used = output(sys.executable, ROOT / "test/install/try_python.py", env=environment)
    assert used == f"{tmp_path}/site/mln/__init__.py\n"
