"""Products of codes on other CPUs' instructions: Arm's under qemu, and VNNI, which qemu lacks, written out in C."""

import re
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import onnx_text
import pytest
from command import assert_close, mlnc, random, run
from emulated import UNSUPPORTED_CPU, link_for_arm, needs_qemu

pytestmark = needs_qemu

CALLER = Path(__file__).with_name("caller.c")
X = random(7, 256)
FORMATS = ["q4", "q8", "q6k"]

# What Intel's manual says of vpdpbusd: each lane gains four products of an unsigned and a signed byte.
VPDPBUSD = """
typedef int Sums __attribute__((vector_size(BYTES)));
typedef signed char Bytes __attribute__((vector_size(BYTES)));
void written_out(Sums* sums, const Bytes* a, const Bytes* b) {
    for (int i = 0; i < BYTES; ++i) (*sums)[i / 4] += (unsigned char)(*a)[i] * (*b)[i];
}"""
CALL_OF_IT = """
define internal <LANES x i32> @vpdpbusd(<LANES x i32> %sums, <BYTES x i8> %a, <BYTES x i8> %b) {
  %s = alloca <LANES x i32>  %p = alloca <BYTES x i8>  %q = alloca <BYTES x i8>
  store <LANES x i32> %sums, ptr %s  store <BYTES x i8> %a, ptr %p  store <BYTES x i8> %b, ptr %q
  call void @written_out(ptr %s, ptr %p, ptr %q)
  %r = load <LANES x i32>, ptr %s
  ret <LANES x i32> %r
}
declare void @written_out(ptr, ptr, ptr)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model with one product in each format, whose columns end in a part of a vector."""
    folder = tmp_path_factory.mktemp("dot")
    products = " ".join(f'["/{name}/MatMul"] {name}_y = MatMul(x, "{name}.weight")' for name in FORMATS)
    joined = f"y = Concat<axis = 1>({', '.join(f'{name}_y' for name in FORMATS)})"
    weights = {f"{name}.weight": random(256, 67, seed=seed) for seed, name in enumerate(FORMATS)}
    net = onnx_text.parse(f"(float[n, 256] x) => (float[n, 201] y) {{ {products} {joined} }}", **weights)
    lines = ['package.name = "net"', 'build.graph.model = "net.onnx"', "dimensions.n.max = 9"]
    for name in FORMATS:
        lines += [f'[[policies."model.{name}".schemes]]', f'format = "{name}"']
    lines += ['[[policies."model".schemes]]', 'format = "q8"', 'scope = "internal"', 'lifetime = "invocation"']
    onnx_text.save(net, folder / "net.onnx")
    (folder / "synps.toml").write_text("\n".join(lines))
    X.tofile(folder / "x")
    return folder


@pytest.fixture(scope="module")
def expected(folder):
    """-O0 multiplies the same codes as floats."""
    mlnc("build", folder, "-O0")
    return run(folder / "build/net.mln", [X])


def call(folder, *launcher):
    return subprocess.run(
        [*launcher, folder / "caller", str(len(X)), folder.parent / "x"], capture_output=True, check=False
    )


def outputs_of(done):
    assert done.returncode == 0, done.stderr
    return [np.frombuffer(done.stdout, np.float32).reshape(len(X), -1)]


def test_one_scale_for_each_row_still_takes_dot_products(folder, tmp_path):
    rows = (folder / "synps.toml").read_text().replace('"net.onnx"', f'"{folder}/net.onnx"')
    (tmp_path / "synps.toml").write_text(re.sub(r'format = "\w+"', 'format = "int8"', rows))
    mlnc("build", tmp_path, "-O0")
    plain = run(tmp_path / "build/net.mln", [X])
    mlnc("build", tmp_path)
    assert "DotProductTiling" in (tmp_path / "build/net.record.json").read_text()
    assert_close(run(tmp_path / "build/net.mln", [X]), plain)


@pytest.mark.parametrize(("cpu", "has_sdot"), [("cortex-a76", True), ("cortex-a53", False)])
def test_arm(folder, expected, cpu, has_sdot):
    out = folder / cpu
    mlnc("build", folder, "-o", out, "--target", "aarch64-linux-gnu", "--cpu", cpu, "--emit", "asm")
    assert ("sdot" in (out / "net.s").read_text()) == has_sdot
    link_for_arm(CALLER, out)
    assert_close(outputs_of(call(out, "qemu-aarch64", "-cpu", cpu)), expected)
    assert call(out, "qemu-aarch64", "-cpu", "cortex-a53").returncode == (UNSUPPORTED_CPU if has_sdot else 0)


@pytest.mark.parametrize(("cpu", "width", "register"), [("alderlake", 32, "ymm"), ("znver4", 64, "zmm")])
def test_vnni(folder, expected, cpu, width, register):
    out = folder / cpu
    mlnc("build", folder, "-o", out, "--target", "x86_64-linux-gnu", "--cpu", cpu, "--emit", "asm,ll")
    assembly = (out / "net.s").read_text()
    assert re.search(rf"vpdpbusd\s.*%{register}", assembly)
    assert "vpmaddubsw" not in assembly

    # The same code for any x86 CPU: without its extensions, the test for them, and what only orders instructions.
    code = (out / "net.ll").read_text()
    code = re.sub(r"(?m)^declare .*vpdpbusd.*$|\"target-features\"=\"[^\"]*\"", "", code)
    code = re.sub(r"@llvm\.x86\.\w+\.vpdpbusd\.\d+", "@vpdpbusd", code)
    code = re.sub(r'call <[^>]*> asm sideeffect "", "=v,0"\((.*)\).*', r"freeze \1", code)
    code = code.replace("@net_init(", "@unused_init(")
    (out / "net.ll").write_text(code + CALL_OF_IT.replace("LANES", str(width // 4)).replace("BYTES", str(width)))
    with tarfile.open(out / "net.mln") as artifact:
        weights = next(artifact.extractfile(each).read() for each in artifact if "weights" in each.name)
    (out / "rest.c").write_text(f"""#include "net.h"
        {VPDPBUSD}
        _Alignas(MLN_ALIGNMENT) static const unsigned char weights[] = {{{",".join(map(str, weights))}}};
        int net_init(mln_context* context) {{
            context->weights = weights;
            context->variant = context->workers = 1;
            return MLN_OK;
        }}""")
    sources = [CALLER, out / "net.ll", out / "rest.c"]
    subprocess.run(["clang-22", "-w", f"-DBYTES={width}", "-I", out, *sources, "-lm", "-o", out / "caller"], check=True)
    assert_close(outputs_of(call(out)), expected)
