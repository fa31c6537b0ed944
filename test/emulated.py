"""Building a model for another CPU, and running its bare object under qemu with targets/runner.c."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from command import mlnc, output, record_of, report_of

from bench.mlnc import CASES

RUNNER = Path(__file__).parent / "targets/runner.c"
X86, ARM, CORTEX_M = "x86_64-linux-gnu", "aarch64-linux-gnu", "thumbv7em-none-eabi"
BOARDS = {"cortex-m4": "mps2-an386", "cortex-m7": "mps2-an500"}
UNSUPPORTED_CPU = 2

needs_qemu = pytest.mark.skipif(
    not all(map(shutil.which, ["clang-22", "llvm-nm-22", "qemu-aarch64", "qemu-system-arm"])),
    reason="these tests need clang-22, llvm-22, qemu-user and qemu-system-arm, which tools/check installs",
)
needs_cases = pytest.mark.skipif(not CASES.is_dir(), reason=f"there are no cases in {CASES}")


def cpu_has(feature):
    """Whether this machine needs no emulator for it. Features have Linux's names."""
    return feature in Path("/proc/cpuinfo").read_text().split()


def link_for_arm(source, folder):
    """Links a C source with the folder's net.o, as the program `caller` there."""
    flags = [f"--target={ARM}", "-fuse-ld=lld", "-static", "-I", folder]
    output("clang-22", *flags, source, folder / "net.o", "-o", folder / "caller")


@dataclass(frozen=True)
class Call:
    variant: int
    stack_bytes: int
    outputs: list


class Object:
    """A model that is built as net.o in the folder, and linked with the runner."""

    def __init__(self, model, folder, triple, *flags):
        mlnc("build", model, "-o", folder, "--name", "net", "--target", triple, *flags)
        self.folder, self.triple = folder, triple
        self.caller_flags = []
        self.artifact = folder / "net.mln"
        self.header = (folder / "net.h").read_text()
        self.report = report_of(self.artifact)
        self.record = record_of(self.artifact)

    def constant(self, name):
        return int(re.search(rf"^#define NET_{name} (\d+)$", self.header, re.MULTILINE)[1])

    def undefined_symbols(self):
        return set(output("llvm-nm-22", "--undefined-only", "-j", self.folder / "net.o").split())

    def instructions(self):
        """Of a Cortex-M."""
        listing = output("llvm-objdump-22", "-d", "--no-show-raw-insn", "--mcpu=cortex-m7", self.folder / "net.o")
        return re.findall(r"^ +\w+:\s+(.*)$", listing, re.MULTILINE)

    def sections(self):
        """The size and the flags of each section that takes memory, by name."""
        (file,) = json.loads(output("llvm-readelf-22", "-S", "--elf-output-style=JSON", self.folder / "net.o"))
        found = {}
        for section in (each["Section"] for each in file["Sections"]):
            flags = {flag["Name"] for flag in section["Flags"]["Flags"]}
            if "SHF_ALLOC" in flags:
                found[section["Name"]["Name"]] = (section["Size"], flags - {"SHF_ALLOC"})
        return found

    def start(self, cpu, inputs, dimensions=(), limit=0):
        """Gives the finished process. A `cpu` of None is this machine's."""
        given = [np.array([limit, *dimensions], np.int64), *inputs]
        command = [*self._emulator(cpu), self._runner()]
        return subprocess.run(
            command, input=b"".join(each.tobytes() for each in given), capture_output=True, check=False, timeout=300
        )

    def call(self, cpu, inputs, like, dimensions=(), limit=0):
        """The outputs have the types and shapes of those in `like`. The stack must have stayed within its bound."""
        done = self.start(cpu, inputs, dimensions, limit)
        assert done.returncode == 0, done.stderr
        variant, stack_bytes = map(int, np.frombuffer(done.stdout, np.int64, 2))
        assert 0 < stack_bytes <= self.constant("STACK_BYTES")
        outputs, offset = [], 16
        for each in like:
            outputs.append(np.frombuffer(done.stdout, each.dtype, each.size, offset).reshape(each.shape))
            offset += each.nbytes
        assert offset == len(done.stdout)
        return Call(variant, stack_bytes, outputs)

    def _emulator(self, cpu):
        if cpu in BOARDS:
            return ["qemu-system-arm", "-M", BOARDS[cpu], "-nodefaults", "-display", "none", "-semihosting", "-kernel"]
        return [f"qemu-{self.triple.split('-')[0]}", "-cpu", cpu] if cpu else []

    def _runner(self):
        program = self.folder / "runner"
        if not program.exists():
            flags = [
                "-std=c99",
                "-O1",
                "-Wall",
                "-Werror",
                "-static",
                "-fuse-ld=lld",
                "-I",
                self.folder,
                *self.caller_flags,
            ]
            if self.triple.startswith(CORTEX_M):
                flags += ["-ffreestanding", "-nostdlib", "-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16"]
                flags += ["-T", RUNNER.with_name("board.ld")]
                flags += ["-mfloat-abi=softfp" if self.triple == CORTEX_M else "-mfloat-abi=hard"]
            output("clang-22", f"--target={self.triple}", *flags, RUNNER, self.folder / "net.o", "-o", program)
        return program


class Case:
    """A published model of shared/cases, with its publisher's or a reference runtime's outputs."""

    def __init__(self, name):
        folder = CASES / "models" / name
        self.spec = json.loads((folder / "case.json").read_text())
        (self.model,) = folder.glob("model.*")
        self.inputs, self.outputs = (
            [np.load(folder / f"{stem}_{i}.npy") for i in range(len(list(folder.glob(f"{stem}_*.npy"))))]
            for stem in ("input", "output")
        )

    def build(self, folder, triple, *flags):
        return Object(self.model, folder, triple, *self.spec["args"], *flags)

    def check(self, built, cpu):
        call = built.call(cpu, self.inputs, self.outputs)
        for got, want, atol in zip(call.outputs, self.outputs, self.spec["atol"], strict=True):
            rtol = self.spec["rtol"] if want.dtype.kind == "f" else 0
            np.testing.assert_allclose(got.astype(np.float64), want.astype(np.float64), rtol, atol)
        return call
