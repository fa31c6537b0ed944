"""Runs clang-tidy on C++ files, skipping those that have passed before and have not changed."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tidy_units import Source, lines_of, units_of

ROOT = Path(__file__).resolve().parents[1]
CLANG = "clang++-22"
CLANG_TIDY = "clang-tidy-22"

# A source that CMake does not build belongs to a graph package, which sees only the public headers and
# the macros of its variables.
PACKAGE_FLAGS = ["-std=c++20", "-Wall", "-Wextra", f"-I{ROOT / 'include'}", "-DMODEL_CONTEXT=1024"]
PACKAGE_FLAGS += ['-DCHAT_OPENING=""', '-DCHAT_MESSAGE="{role}{content}"', '-DCHAT_SYSTEM=""']
# An orchestration compiles natively too, but the sources in these folders need WebAssembly itself.
WASM_FOLDERS = [ROOT / "include/mln/sdk/orchestration", ROOT / "test/application/orchestration/bench"]
WASM_FLAGS = [
    *PACKAGE_FLAGS,
    *["--target=wasm32-wasi", "-Wno-deprecated", "-fno-exceptions"],
    "-matomics",  # Without it, clang-tidy takes each static in a header for a race.
    *["-DMLN_HOOK_TABLE=0", '-DMLN_PUBLISHER="package"', "-DMLN_NAMESPACE=Bench"],
    f"-I{ROOT / 'test/application/orchestration/plugin'}",
]

ENTERED_FILE = re.compile(rb'\n# 1 "(/[^"]*)" 1')
FINDING = re.compile(r"^(.*?):(\d+):\d+: error: ", re.MULTILINE)


def without_precompiled(flags: Sequence[str]) -> list[str]:
    return [flag for flag in flags if flag != "-include-pch" and not flag.endswith(".pch")]


def read_flags(build: Path) -> dict[Path, list[str]]:
    """The flags of each source that CMake builds, from commands of the form `COMPILER FLAGS... -o OBJECT -c SOURCE`."""
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): shlex.split(entry["command"]) for entry in entries}
    return {path: words[1 : words.index("-o")] for path, words in commands.items()}


def preprocess(path: Path, flags: Sequence[str]) -> bytes:
    # Comments stay for NOLINT, and directives for the checks on macros and includes. A file that does not preprocess
    # does not pass either, so clang-tidy can be left to say why.
    command = [CLANG, *without_precompiled(flags), "-E", "-C", "-dD", "-dI", str(path)]
    text = subprocess.run(command, capture_output=True, check=False)
    return b"\0".join([shlex.join(command).encode(), text.stdout, text.stderr])


@cache
def headers_of(precompiled: str) -> frozenset[bytes]:
    return frozenset(ENTERED_FILE.findall(preprocess(Path(precompiled).with_suffix(".hpp"), ["-std=c++20"])))


def read_source(path: Path, built: dict[Path, list[str]], settings: bytes) -> tuple[Source, str]:
    """Also returns a hash of all that decides the verdict, the same in every copy of the project."""
    flags = built.get(path, WASM_FLAGS if path.parent in WASM_FOLDERS else PACKAGE_FLAGS)
    preprocessed = preprocess(path, flags)
    fingerprint = hashlib.sha256(b"\0".join([settings, preprocessed]).replace(bytes(ROOT), b"")).hexdigest()
    family = path.relative_to(ROOT).parts[:2] if path in built else path
    headers: frozenset[bytes] = frozenset()
    # A precompiled header hides an include that the source lacks, which would break users' builds.
    if "-include-pch" in flags and not path.is_relative_to(ROOT / "test"):
        headers = headers_of(flags[flags.index("-include-pch") + 1]).intersection(ENTERED_FILE.findall(preprocessed))
        flags = without_precompiled(flags)
    return Source(path, tuple(flags), path.read_text(), family, headers), fingerprint


def complaints(path: Path, flags: Sequence[str]) -> str:
    command = [CLANG_TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(path), "--", *flags]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    return "" if result.returncode == 0 else result.stdout or f"{path}: clang-tidy ended with {result.returncode}\n"


def suspects(unit: Sequence[Source]) -> Sequence[Source]:
    """The sources that checking the unit as a whole does not clear."""
    lines = lines_of(unit)
    folders = dict.fromkeys(f"-iquote{source.path.parent}" for source in unit)
    with TemporaryDirectory() as scratch:
        joined = Path(scratch, "unit.cpp")
        joined.write_text("".join(f"{line}\n" for _, line in lines))
        text = complaints(joined, [*unit[0].flags, *folders])
    findings = FINDING.findall(text)
    if "clang-diagnostic" in text or (text and {file for file, _ in findings} != {str(joined)}):
        return unit
    return list(dict.fromkeys(lines[int(line) - 1][0] for _, line in findings))


def clean_sources(unit: Sequence[Source]) -> list[Source]:
    """A source fails only when it is checked alone, so a unit that does not compile costs nothing but time."""
    failed = []
    for source in suspects(unit) if len(unit) > 1 else unit:
        if text := complaints(source.path, source.flags):
            print(text, end="", flush=True)
            failed.append(source)
    return [source for source in unit if source not in failed]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--build", type=Path, required=True, help="the folder with compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True, help="the folder that remembers what has passed")
    options = parser.parse_args()

    settings = subprocess.check_output([CLANG_TIDY, "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    read = partial(read_source, built=read_flags(options.build), settings=settings)
    options.cache.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        stamps = {source: options.cache / name for source, name in pool.map(read, map(Path.resolve, options.files))}
        units = units_of(source for source, stamp in stamps.items() if not stamp.exists())
        for clean in pool.map(clean_sources, sorted(units, key=len, reverse=True)):
            for source in clean:
                stamps[source].touch()
    passed = sum(stamp.exists() for stamp in stamps.values())
    print(f"clang-tidy: {passed} of {len(stamps)} files are clean")
    return 0 if passed == len(stamps) else 1


if __name__ == "__main__":
    sys.exit(main())
