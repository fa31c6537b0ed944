"""What the benchmarks' command lines share."""

import argparse
from collections.abc import Iterable
from fnmatch import fnmatchcase


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def selected(group: str, name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(f"{group}/{name}", pattern) for pattern in patterns)
