"""Several models share one source file and one program."""

import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import BUILD, random, run

HERE = Path(__file__).parent
KEPT = [HERE.parent / "compatibility/kept.onnx", "--dim", "batch=1"]
MODELS = {
    "net": [*KEPT, "--cpu", "x86-64,x86-64-v3"] if platform.machine() == "x86_64" else KEPT,
    "net_half": [*KEPT, "--dtype", "f16"],
    "other": [HERE.parent / "compatibility/codes.tflite"],
    "gpu": [*KEPT, "--device", "cuda"],
    "simulated": [*KEPT, "--device", "cuda-sim"],
}
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """CMake has compiled each model, and linked them all into a shared library and into a program."""
    folder = tmp_path_factory.mktemp("models")
    lines = ["cmake_minimum_required(VERSION 3.25)", "project(two C)", "find_package(mln REQUIRED)"]
    for name, (model, *flags) in MODELS.items():
        lines.append(f"mln_add_model({name} [[{model}]] OPTIONS {' '.join(flags)})")
    for kind, target in [("executable", "program"), ("library", "shared SHARED")]:
        lines.append(f"add_{kind}({target} [[{HERE / 'two_models.c'}]])")
        lines.append(f"target_link_libraries({target.split()[0]} PRIVATE {' '.join(MODELS)} -Wl,-z,text)")
    (folder / "CMakeLists.txt").write_text("\n".join(lines))
    prefix = f"-DCMAKE_PREFIX_PATH={BUILD}"
    subprocess.run(["cmake", "-G", "Ninja", "-S", folder, "-B", folder / "build", prefix], check=True)
    subprocess.run(["cmake", "--build", folder / "build"], check=True)
    return folder / "build"


def file_of(built, name, suffix):
    return built / "mln" / name / f"{name}.{suffix}"


def test_each_gives_its_own_results_with_cmake_and_with_a_bare_compiler(built):
    includes = [f"-I{built / 'mln' / name}" for name in MODELS]
    objects = [file_of(built, name, "o") for name in MODELS]
    subprocess.run(["cc", *STRICT, *includes, HERE / "two_models.c", *objects, "-o", built / "bare"], check=True)

    image, codes = random(1, 2, 5, 5), np.load(HERE.parent / "compatibility/0.1.0-variants/codes/input_0.npy")
    calls = [("net", image), ("other", codes), ("net_half", image), ("net", -image)]
    expected = [run(file_of(built, name, "mln"), [array])[0].tobytes() for name, array in calls]
    assert len(set(expected)) == len(calls)
    for program in ("program", "bare"):
        given = b"".join(array.tobytes() for _, array in calls)
        assert subprocess.check_output([built / program], input=given) == b"".join(expected)


@pytest.mark.parametrize("order", [list(MODELS), list(MODELS)[::-1]], ids=["forwards", "backwards"])
def test_headers_share_a_cpp_file(built, order):
    headers = [word for name in order for word in ("-include", file_of(built, name, "h"))]
    command = ["c++", *STRICT[1:], "-fsyntax-only", *headers, "-x", "c++", "-"]
    subprocess.run(command, input=b"mln_init_function both[] = {net_init, gpu_init};", check=True)


@pytest.mark.parametrize("name", MODELS)
def test_every_exported_symbol_starts_with_the_name(built, name):
    command = ["nm", "--extern-only", "--defined-only", "--just-symbols", file_of(built, name, "o")]
    symbols = subprocess.check_output(command, text=True).split()
    assert f"{name}_init" in symbols
    assert [symbol for symbol in symbols if not symbol.startswith(f"{name}_")] == []
