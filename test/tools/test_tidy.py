"""Joining sources must not change what clang-tidy finds in them, nor may a verdict outlive its grounds."""

import shutil
from pathlib import Path

import pytest

import tidy
from tidy_units import Source, units_of


def source(text, name="a.cpp", family="lib", headers=()):
    return Source(Path(name), ("-std=c++20",), text, family, frozenset(headers))


def private(declarations):
    return source(f"namespace {{\n{declarations}\n}}  // namespace\n")


@pytest.mark.parametrize(
    "earlier",
    [
        private("std::optional<Node> thing(int a) {\n    return other(a);\n}"),
        private("template <class T = int>\nT thing(T other);"),
        private("struct thing final : other {\n};"),
        private("enum class thing { other };"),
        private("constexpr int thing = other(1);"),
        source("static int thing[] = {other};"),
        source("using other::thing;"),
        source("#define thing other"),
    ],
)
def test_a_source_does_not_follow_one_whose_private_name_it_uses(earlier):
    assert not source("int x = thing;").may_follow(earlier)
    assert source('int x = other + a.thing + b->thing + std::thing("thing");  // thing').may_follow(earlier)


def test_a_source_gains_no_header_or_namespace_and_keeps_to_its_family():
    few, many = source("", headers=["map"]), source("", headers=["map", "set"])
    apart = [source("", headers=["span"]), source("", family="test")]
    assert units_of([many, few]) == [[few, many]]
    assert not any(many.may_follow(each) for each in [*apart, source("using namespace Ops;")])


@pytest.mark.skipif(not shutil.which(tidy.SCAN), reason="it needs clang, which `tools/check` installs")
def test_a_verdict_lasts_until_a_file_flag_or_setting_changes(tmp_path):
    main, header = tmp_path / "a b.cpp", tmp_path / "inner.hpp"
    main.write_text('#include "outer.hpp"\n')
    (tmp_path / "outer.hpp").write_text('#include "inner.hpp"\n')
    header.write_text("int Name();  // NOLINT\n")

    def stamp(*flags, settings=""):
        sources = {main: list(flags)}
        return tidy.stamp_names(sources, tidy.files_read(sources), settings)[main]

    stamps = [stamp()]
    (tmp_path / "unused.hpp").write_text("int other();\n")
    assert stamp() == stamps[0]
    stamps += [stamp("-DNAME"), stamp(settings="Checks: '*'")]
    for file, text in [(header, "int Name();\n"), (main, '#include "outer.hpp"\nint own();\n')]:
        file.write_text(text)
        stamps.append(stamp())
    assert len(set(stamps)) == len(stamps)


@pytest.mark.skipif(not shutil.which(tidy.CLANG_TIDY), reason="it needs clang-tidy, which `tools/check` installs")
@pytest.mark.parametrize(
    ("text", "check"),
    [
        ("", None),
        ("int first() { return 2; }", None),  # The unit does not compile, but each source does.
        ("int Second();", "readability-identifier-naming"),
        ("using Shared::shared;", "misc-unused-using-decls"),
        ('#include "shared.hpp"', "readability-duplicate-include"),
        ("int second() { return missing; }", "clang-diagnostic-error"),
    ],
)
def test_a_finding_in_a_unit_fails_its_own_source_alone(tmp_path, capsys, text, check):
    (tmp_path / "shared.hpp").write_text("#pragma once\nnamespace Shared { int shared(); }\n")
    bodies = {"a.cpp": "int first() { return 1; }", "b.cpp": text, "c.cpp": "int third();"}
    unit = [source(f'#include "shared.hpp"\n{body}\n', tmp_path / name) for name, body in bodies.items()]
    for each in unit:
        each.path.write_text(each.text)
    assert tidy.clean_sources(unit) == ([unit[0], unit[2]] if check else unit)
    printed = capsys.readouterr().out
    assert ("b.cpp:2:" in printed and check in printed) if check else not printed
    if not text:
        assert tidy.suspects(unit) == []
