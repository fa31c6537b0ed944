"""The limits that docs/limits.md states, and the list of inputs that ask for too much."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]


def value_of(expression):
    base, _, shift = expression.replace("'", "").removeprefix("int64_t").partition(" << ")
    return int(base.strip("{}")) << int(shift or 0)


SOURCE = (ROOT / "lib/support/limits.hpp").read_text()
LIMITS = {name: value_of(most) for name, most in re.findall(r"constexpr Limit (\w+)\{\s*([^,]+),", SOURCE)}


@dataclass(frozen=True)
class Case:
    limit: str
    write: Callable
    message: str
    inside: bool


CASES = []


def beyond(limit, complaint, *, inside=False, whole=False):
    """Marks a function that writes, into the current folder, an input of a given size, and returns mlnc's arguments.

    The complaint is a pattern for the message up to the limit, or with `whole` for all of it. With `inside`, an input
    of just the limit's size is cheap, and must be accepted.
    """
    most = LIMITS[limit]
    ending = "" if whole else ", over the limit of " + re.escape(str(most) if most < 1e15 else f"{most:.3g}")

    def register(write):
        CASES.append(Case(limit, write, complaint + ending, inside))
        return write

    return register


def saved(name, content, length=None):
    """The zeros that make up the length take no room on the disk."""
    with Path(name).open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.truncate(length)
    return name


def repeated(item, count):
    return ", ".join([str(item)] * count)
