"""Joins C++ sources into larger translation units, as most of clang-tidy's time on a file goes to its headers.

A unit is its sources' texts, one after another, so checks that look only at the main file still see them all. A source
joins one only if it can gain nothing from those before it, and hide nothing of theirs.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

MOST_SOURCES = 16

COMMENT_OR_LITERAL = re.compile(r'//.*|/\*(?s:.*?)\*/|R"(\w*)\((?s:.*?)\)\1"|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\])\'')
ANONYMOUS_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
# In formatted code, what starts in the first column is at namespace scope. Its name comes before one of these signs.
DECLARATION = re.compile(r"^(?=[\w\[])(?:template <.*?> )?.*?(\w+)(?:\(|\[| =| ?\{| : | final\b|;)", re.MULTILINE)
OTHER_PRIVATE_LINE = re.compile(r"^(?:using|static|const|constexpr|namespace \w+ =) .*", re.MULTILINE)
MACRO = re.compile(r"^#define (\w+)", re.MULTILINE)
UNQUALIFIED_NAME = re.compile(r"(?<![\w.])(?<!->)(?<!std::)[A-Za-z_]\w*")
TEST_MACROS = {"TEST", "TEST_F", "TEST_P", "INSTANTIATE_TEST_SUITE_P"}


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    text: str
    family: object  # only sources of one family are joined
    # Those of its headers that the build's precompiled header has too. Nothing else would notice one that it lacks.
    headers: frozenset[str] = frozenset()

    @cached_property
    def names(self) -> set[str]:
        return set(UNQUALIFIED_NAME.findall(COMMENT_OR_LITERAL.sub("", self.text)))

    @cached_property
    def private_names(self) -> set[str]:
        parts = ANONYMOUS_NAMESPACE.findall(self.text) + OTHER_PRIVATE_LINE.findall(self.text)
        declared = DECLARATION.findall(COMMENT_OR_LITERAL.sub("", "\n".join(parts)))
        return {*declared, *MACRO.findall(self.text)} - TEST_MACROS

    @cached_property
    def used_namespaces(self) -> set[str]:
        return set(re.findall(r"^using namespace (.*);", self.text, re.MULTILINE))

    def may_follow(self, earlier: "Source") -> bool:
        return (
            (self.family, self.flags) == (earlier.family, earlier.flags)
            and earlier.headers <= self.headers
            and earlier.used_namespaces <= self.used_namespaces
            and earlier.private_names.isdisjoint(self.names)
        )


def units_of(sources: Iterable[Source]) -> list[list[Source]]:
    """Each source goes to the end of the first unit that will have it."""
    units: list[list[Source]] = []
    for source in sorted(sources, key=lambda each: (len(each.headers), len(each.private_names))):
        for unit in units:
            if len(unit) < MOST_SOURCES and all(map(source.may_follow, unit)):
                unit.append(source)
                break
        else:
            units.append([source])
    return units


def lines_of(unit: Sequence[Source]) -> list[tuple[Source, str]]:
    """The unit's text. An include that an earlier source has is left out once, so only a source's own repeats show."""
    lines: list[tuple[Source, str]] = []
    for source in unit:
        included = {line for _, line in lines if line.startswith("#include") and ".def" not in line}
        for line in source.text.splitlines():
            lines.append((source, "" if line in included else line))
            included.discard(line)
    return lines
