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
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

from tidy_units import Source, lines_of, units_of

ROOT = Path(__file__).resolve().parents[1]
CLANG = "clang++-22"
CLANG_TIDY = "clang-tidy-22"
SCAN = "clang-scan-deps-22"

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

FINDING = re.compile(r"^(.*?):(\d+):\d+: error: ", re.MULTILINE)


def without_precompiled(flags: Sequence[str]) -> list[str]:
    return [flag for flag in flags if flag != "-include-pch" and not flag.endswith(".pch")]


def read_flags(build: Path) -> dict[Path, list[str]]:
    """The flags of each source that CMake builds, from commands of the form `COMPILER FLAGS... -o OBJECT -c SOURCE`."""
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): shlex.split(entry["command"]) for entry in entries}
    return {path: words[1 : words.index("-o")] for path, words in commands.items()}


def precompiled_header(flags: Sequence[str]) -> Path | None:
    return Path(flags[flags.index("-include-pch") + 1]).with_suffix(".hpp") if "-include-pch" in flags else None


def files_read(sources: dict[Path, list[str]]) -> dict[Path, list[str]]:
    """What each source reads under its flags, itself included. A scan takes a fraction of the preprocessor's time."""
    entries = [
        {"directory": str(ROOT), "file": str(path), "arguments": [CLANG, *without_precompiled(flags), "-w", str(path)]}
        for path, flags in sources.items()
    ]
    with NamedTemporaryFile("w") as database:
        Path(database.name).write_text(json.dumps(entries))
        found = subprocess.check_output([SCAN, "-format=experimental-full", f"-compilation-database={database.name}"])
    commands = (unit["commands"][0] for unit in json.loads(found)["translation-units"])
    return {Path(command["input-file"]): command["file-deps"] for command in commands}


def stamp_names(sources: dict[Path, list[str]], read: dict[Path, list[str]], settings: str) -> dict[Path, str]:
    """For each source, a hash of all that decides its verdict, the same in every copy of the project."""

    @cache
    def described(file: str) -> str:
        return file + hashlib.sha256(Path(file).read_bytes()).hexdigest()

    def name(path: Path) -> str:
        parts = [settings, *without_precompiled(sources[path]), *map(described, read[path])]
        return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()

    return {path: name(path) for path in sources}


def read_source(path: Path, flags: list[str], read: dict[Path, list[str]], *, is_built: bool) -> Source:
    family = path.relative_to(ROOT).parts[:2] if is_built else path
    headers: frozenset[str] = frozenset()
    # A precompiled header hides an include that the source lacks, which would break users' builds.
    if (header := precompiled_header(flags)) and not path.is_relative_to(ROOT / "test"):
        headers = frozenset(read[header]).intersection(read[path])
        flags = without_precompiled(flags)
    return Source(path, tuple(flags), path.read_text(), family, headers)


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

    settings = subprocess.check_output([CLANG_TIDY, "--version"], text=True) + (ROOT / ".clang-tidy").read_text()
    built = read_flags(options.build)
    flags = {
        path: built.get(path, WASM_FLAGS if path.parent in WASM_FOLDERS else PACKAGE_FLAGS)
        for path in map(Path.resolve, options.files)
    }
    read = files_read(flags | {header: ["-std=c++20"] for header in map(precompiled_header, flags.values()) if header})
    stamps = {path: options.cache / name for path, name in stamp_names(flags, read, settings).items()}
    changed = [path for path, stamp in stamps.items() if not stamp.exists()]
    units = units_of(read_source(path, flags[path], read, is_built=path in built) for path in changed)
    options.cache.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for clean in pool.map(clean_sources, sorted(units, key=len, reverse=True)):
            for source in clean:
                stamps[source.path].touch()
    passed = sum(stamp.exists() for stamp in stamps.values())
    print(f"clang-tidy: {passed} of {len(stamps)} files are clean")
    return 0 if passed == len(stamps) else 1


if __name__ == "__main__":
    sys.exit(main())
