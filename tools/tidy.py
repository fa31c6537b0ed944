"""Runs clang-tidy on C++ files, skipping those that have passed before and have not changed."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLANG = "clang++-22"
CLANG_TIDY = "clang-tidy-22"

# A source that CMake does not build belongs to a graph package, which sees only the public headers and
# the macros of its variables.
PACKAGE_FLAGS = ["-std=c++20", "-Wall", "-Wextra", f"-I{ROOT / 'include'}", "-DMODEL_CONTEXT=1024"]


@dataclass(frozen=True)
class Source:
    path: Path
    flags: list[str]


def without_precompiled(flags: list[str]) -> list[str]:
    return [flag for flag in flags if flag != "-include-pch" and not flag.endswith(".pch")]


def read_flags(build: Path) -> dict[Path, list[str]]:
    """The flags of each source that CMake builds, from commands of the form `COMPILER FLAGS... -o OBJECT -c SOURCE`."""
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): shlex.split(entry["command"]) for entry in entries}
    return {path: words[1 : words.index("-o")] for path, words in commands.items()}


def fingerprint(source: Source, settings: bytes) -> str:
    """A hash of all that decides the verdict, the same in every copy of the project."""
    # Comments stay for NOLINT, and directives for the checks on macros and includes. A file that does not preprocess
    # does not pass either, so clang-tidy can be left to say why.
    command = [CLANG, *without_precompiled(source.flags), "-E", "-C", "-dD", "-dI", str(source.path)]
    text = subprocess.run(command, capture_output=True, check=False)
    everything = b"\0".join([settings, shlex.join(command).encode(), text.stdout, text.stderr])
    return hashlib.sha256(everything.replace(bytes(ROOT), b"")).hexdigest()


def passes(source: Source, settings: bytes, cache: Path) -> bool:
    stamp = cache / fingerprint(source, settings)
    if stamp.exists():
        return True
    # A precompiled header saves time, but hides an include that the source lacks, which would break users' builds.
    flags = source.flags if source.path.is_relative_to(ROOT / "test") else without_precompiled(source.flags)
    command = [CLANG_TIDY, "--quiet", str(source.path), "--", *flags]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--build", type=Path, required=True, help="the folder with compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True, help="the folder that remembers what has passed")
    options = parser.parse_args()

    flags = read_flags(options.build)
    sources = [Source(path, flags.get(path, PACKAGE_FLAGS)) for path in map(Path.resolve, options.files)]
    settings = subprocess.check_output([CLANG_TIDY, "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    options.cache.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda source: passes(source, settings, options.cache), sources))
    print(f"clang-tidy: {sum(verdicts)} of {len(verdicts)} files are clean")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
