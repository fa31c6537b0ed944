"""Packs mln-run, artifacts, their data and a runner into one folder, for a machine with a GPU and PyTorch."""

import argparse
import json
import logging
import lzma
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import time
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from bench import mlnc
from bench.kit import subjects
from bench.kit.contents import CHECKED, SUITE, TIMED, Build, Contents
from bench.kit.subjects import Subject
from bench.options import selected

HERE = Path(__file__).parent
MOST_BYTES = 50 * 2**20
RUNNER_SOURCES = ["__init__.py", "options.py", "table.py", "tensors.py", "kit/*.py"]
KIT_MARKS = ["contents.json", "bin/mln-run"]
RUN_SCRIPT = "from pathlib import Path\n\nfrom bench.kit.main import main\n\nmain(Path(__file__).resolve().parent)\n"
# Every Linux has its own, and the GPU's driver must get those.
SYSTEM_LIBRARIES = ("ld-linux", "libc.", "libdl.", "libgcc_s.", "libm.", "libpthread.", "librt.", "libstdc++.")
# Long matches far back are what shrinks the weights. The fast match finder finds them.
COMPRESSION = [{"id": lzma.FILTER_LZMA2, "preset": 1, "dict_size": 64 * 2**20, "nice_len": 273}]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools/bench/run gpu-kit", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    cases = [folder for folder in (mlnc.CASES / "models", mlnc.CASES / "edges") if folder.is_dir()]
    suite = mlnc.ONNX_SUITE if mlnc.ONNX_SUITE.is_dir() else None
    devices = ["cuda", "cuda-sim", "local"]
    parser.add_argument("-o", "--output", type=Path, default=mlnc.ROOT / "build/gpu-kit", metavar="DIR", help="the kit")
    parser.add_argument("--device", choices=devices, default="cuda", help="the others get small sizes, to test the kit")
    parser.add_argument("--cuda", default="sm_90", metavar="ARCH", help="the GPU's architecture")
    parser.add_argument("--cases", nargs="*", type=Path, default=cases, metavar="DIR", help="folders of cases")
    parser.add_argument("--suite", type=Path, default=suite, metavar="DIR", help="ONNX's operator tests, as cases")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="GROUP/NAME", help="patterns, as in 'edges/*'")
    return parser.parse_args()


@dataclass(frozen=True)
class Packer:
    kit: Path
    scratch: Path
    flags: list[str]
    only: list[str]

    def subjects(self, group: str, candidates: list[Subject]) -> dict[str, Build]:
        chosen = {each.name: each for each in candidates if selected(group, each.name, self.only)}
        # The exporter is not safe in threads.
        models = {name: self._export(subject) for name, subject in chosen.items()}
        return self._group(
            group, chosen, lambda name, folder: self._build(models[name], folder, "--dtype", chosen[name].dtype)
        )

    def cases(self, group: str, source: Path) -> dict[str, Build]:
        names = sorted(rules.parent.name for rules in source.glob("*/case.json"))
        if not names:
            raise ValueError(f"there are no cases in {source}")
        chosen = [name for name in names if selected(group, name, self.only)]
        return self._group(group, chosen, lambda name, folder: self._case(source / name, folder, group))

    def _group(self, group: str, names: Iterable[str], make: Callable[[str, Path], Build | None]) -> dict[str, Build]:
        """Packs the folder that `make` fills for each name, unless it returns None."""
        print(f"building {group}", file=sys.stderr)
        folders = {name: self.scratch / group / name for name in names}
        for folder in folders.values():
            folder.mkdir(parents=True)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            made = zip(folders, pool.map(make, folders, folders.values()), strict=True)
            builds = {name: build for name, build in made if build}
        if builds:
            with (
                lzma.open(self.kit / f"{group}.tar.xz", "wb", filters=COMPRESSION) as stream,
                tarfile.open(fileobj=stream, mode="w", format=tarfile.GNU_FORMAT) as archive,
            ):
                for name in builds:
                    archive.add(folders[name], name)
        return builds

    def _export(self, subject: Subject) -> Path:
        """Opset 23 has attention and RMS norm as operators. A subject's f32 file serves all its types."""
        model = self.scratch / f"{subject.title}-{subject.stored_dtype.itemsize}.onnx"
        if not model.exists():
            with warnings.catch_warnings(action="ignore"):
                inputs = tuple(subject.inputs())
                torch.onnx.export(subject.module(), inputs, model, opset_version=23, dynamo=True, verbose=False)
        return model

    def _case(self, case: Path, folder: Path, group: str) -> Build | None:
        """The operator tests that mlnc refuses for the CPU too are left out."""
        for file in [case / "case.json", *case.glob("*put_*.npy")]:
            shutil.copyfile(file, folder / file.name)
        model = next(path for path in case.glob("model.*") if path.suffix in (".onnx", ".tflite", ".circle"))
        flags = json.loads((case / "case.json").read_text()).get("args", [])
        build = self._build(model, folder, *flags)
        if build.error and group == SUITE and try_build(model, folder, flags).returncode == 1:
            print(f"left out, as it is refused for the CPU too: {case.name}", file=sys.stderr)
            return None
        return build

    def _build(self, model: Path, folder: Path, *flags: str) -> Build:
        with TemporaryDirectory(dir=self.scratch) as scratch:
            done = try_build(model, Path(scratch), [*flags, *self.flags])
            if done.returncode == 1:
                return Build(error=done.stderr)
            if done.returncode != 0:
                return Build(error=f"mlnc ended with status {done.returncode}")
            Path(scratch, "model.mln").rename(folder / "model.mln")
            return Build(tensor_cores=any(b"mma.sync" in ptx.read_bytes() for ptx in Path(scratch).glob("*.ptx")))


def try_build(model: Path, folder: Path, flags: list[str]) -> subprocess.CompletedProcess[str]:
    command: list[str | Path] = [mlnc.PROGRAM, "build", model, "-o", folder, "--name", "model", *flags]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def build_flags(device: str, architecture: str) -> list[str]:
    flags = ["--device", device]
    if device != "local":
        flags += ["--cuda", architecture]
    if device == "cuda":  # The kit runs on another CPU.
        flags += ["--cpu", "x86-64-v3" if platform.machine() == "x86_64" else "generic"]
    return flags


def copy_runner(kit: Path) -> None:
    program = Path(mlnc.PROGRAM).with_name("mln-run")
    for folder in ("bin", "lib", "bench/kit"):
        (kit / folder).mkdir(parents=True)
    shutil.copy(program, kit / "bin")
    for name, path in re.findall(r"(\S+) => (/.*) \(0x", subprocess.check_output(["ldd", program], text=True)):
        if not name.startswith(SYSTEM_LIBRARIES):
            shutil.copyfile(path, kit / "lib" / name)
    for pattern in RUNNER_SOURCES:
        for source in HERE.glob(pattern):
            shutil.copyfile(source, kit / "bench" / source.relative_to(HERE))
    (kit / "run.py").write_text(RUN_SCRIPT)


def pack(options: argparse.Namespace, kit: Path, scratch: Path) -> None:
    copy_runner(kit)
    packer = Packer(kit, scratch, build_flags(options.device, options.cuda), options.only)
    small = options.device != "cuda"
    groups = {folder.resolve().name: packer.cases(folder.resolve().name, folder) for folder in options.cases}
    groups[CHECKED] = packer.subjects(CHECKED, subjects.only_checked(small=small))
    groups[TIMED] = packer.subjects(TIMED, subjects.timed(small=small))
    if options.suite:
        groups[SUITE] = packer.cases(SUITE, options.suite)
    if not any(groups.values()):
        raise ValueError(f"--only matches nothing; the groups are {', '.join(groups)}")
    Contents(mlnc.version(), options.device, options.cuda, groups).write(kit)
    for group, builds in groups.items():
        for name, build in builds.items():
            if build.error:
                print(f"not built, for the runner to judge: {group}/{name}: {build.error.strip()}", file=sys.stderr)


def checked_size(kit: Path) -> int:
    size = sum(path.stat().st_size for path in kit.rglob("*") if path.is_file())
    if size >= MOST_BYTES:
        raise ValueError(f"the kit takes {size / 2**20:.1f} MiB, and must be under {MOST_BYTES // 2**20}")
    return size


def replace_kit(options: argparse.Namespace) -> int:
    """Returns its size. The new kit appears whole or not at all."""
    output: Path = options.output.resolve()
    if output.exists() and any(output.iterdir()) and not all((output / name).exists() for name in KIT_MARKS):
        raise ValueError(f"{output} holds something other than a kit")
    output.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=output.parent) as scratch, TemporaryDirectory() as work:
        kit = Path(scratch, "kit")
        pack(options, kit, Path(work))
        size = checked_size(kit)
        shutil.rmtree(output, ignore_errors=True)
        kit.rename(output)
    return size


def main() -> None:
    options, start = parse_options(), time.monotonic()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        size = replace_kit(options)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    print(f"Packed {size / 2**20:.1f} MiB in {time.monotonic() - start:.0f} s. Run: python3 {options.output}/run.py")


if __name__ == "__main__":
    main()
