"""Building an orchestration: the reference's example, and what mlnc says of sources that cannot be one."""

import json
import re
import shutil
import tarfile
from pathlib import Path

import mln
import numpy as np
import pytest
from command import mlnc

from bench.mlnc import ROOT

NET = Path(__file__).parent / "net"
REFERENCE = ROOT.parent / "shared/reference/sdk.txt"
MANIFEST = 'package.name = "app"\n[build.orchestration]\nsources = ["app.cpp"]\n'
EXPORTS = 'exports = ["same"]\n'
WITH_NET = f'uses = ["net"]\n[dependencies]\nnet = {{ path = {json.dumps(str(NET))} }}\n'
# The SDK's headers take seconds to compile, so sources that can do without them start from this.
BARE = 'extern "C" [[clang::export_name("mln_enter")]] void mln_enter(unsigned)'
CLASS = """#include <mln/sdk/orchestration.hpp>
struct App : Mln::Sdk::Orchestration {
    App() { points.insert("logits"); }
    Mln::Buffer forward(Mln::Runtime::Session&, Mln::Buffer input) override { return input; }
};
"""


def build(folder, source, more="", status=0):
    folder.mkdir(exist_ok=True)
    (folder / "app.cpp").write_text(source)
    (folder / "synps.toml").write_text(MANIFEST + more)
    return mlnc("build", folder, "-o", folder, status=status).stderr


def hook(path):
    return f'[[hooks]]\npath = "{path}"\nfunction = "app:same"\n'


def test_the_references_example_runs_as_printed(tmp_path):
    if not REFERENCE.exists():
        pytest.skip(f"{REFERENCE} is missing")
    example = re.search(r"^#include <mln/sdk/orchestration.hpp>.*?^};", REFERENCE.read_text(), re.M | re.S)[0]
    assert build(tmp_path, example + "\nENTRYPOINT(Application)\n", WITH_NET) == ""
    pieces = []
    output = mln.Session(tmp_path / "app.mln").invoke(np.float32([1, -2, 3.5]), on_emit=pieces.append)
    assert [output] == pieces == [np.float32([2, -4, 7]).tobytes()]


@pytest.mark.parametrize(
    ("tool", "fault", "message"),
    [
        ("wasm2c", "ulimit -f 1; trap '' XFSZ", "wasm2c could not write all of"),
        ("clang++-22", "[[ $* != *embedder.c* ]] || exit 1", "translation does not compile"),
    ],
)
def test_a_tool_that_fails_is_an_error(tmp_path, monkeypatch, tool, fault, message):
    """As on a full disk."""
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "wasm-validate").symlink_to(shutil.which("wasm-validate"))
    (folder / tool).write_text(f'#!/bin/bash\n{fault}\nexec {shutil.which(tool)} "$@"\n')
    (folder / tool).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    monkeypatch.setenv("MLN_BUILD_CACHE", "off")
    assert message in build(tmp_path, CLASS + "ENTRYPOINT(App)", status=1)


def test_the_bytes_do_not_depend_on_the_folder(tmp_path):
    source = """#include <mln/sdk/orchestration.hpp>
    #include <source_location>
    struct App : Mln::Sdk::Orchestration {
        Mln::Buffer forward(Mln::Runtime::Session&, Mln::Buffer) override {
            return Mln::Buffer(std::string(__FILE__ " ") + std::source_location::current().file_name());
        }
    };
    ENTRYPOINT(App)"""
    first, second = tmp_path / "one", tmp_path / "another one"
    for folder in (first, second):
        build(folder, source)
    assert (first / "app.mln").read_bytes() == (second / "app.mln").read_bytes()
    assert mln.Session(first / "app.mln").invoke() == b"app.cpp app.cpp"
    with tarfile.open(first / "app.mln") as archive:
        (wasm,) = [archive.extractfile(each).read() for each in archive if each.name.endswith(".wasm")]
    assert wasm.startswith(b"\0asm")


@pytest.mark.parametrize(
    ("source", "messages"),
    [
        ("int x;", ["has no ENTRYPOINT", "add ENTRYPOINT(YourOrchestration)"]),
        (CLASS, ["has no ENTRYPOINT"]),
        (CLASS + "struct Other : App {};\nENTRYPOINT(Other) ENTRYPOINT(App)", ["more than one ENTRYPOINT: App, Other"]),
        (
            CLASS + 'struct Bad : App { Bad() { points.insert("logits"); } };\nENTRYPOINT(Bad)',
            ["fails in its constructors", '"logits" twice'],
        ),
        (BARE + "{ throw 1; }", ["app.cpp:1:", "orchestration has no exceptions"]),
        ("#include <stdio.h>\n" + BARE + '{ fopen("x", "r"); }', ["path_open", "fopen"]),
        ("#include <time.h>\n" + BARE + "{ time(0); }", ["clock_time_get"]),
        ("#include <unistd.h>\n" + BARE + "{ char x; getentropy(&x, 1); }", ["random_get"]),
        ('extern "C" int socket(int, int, int);\n' + BARE + "{ socket(0, 0, 0); }", ["socket", "[build.native]"]),
        ("#include <mutex>\nstd::mutex lock;", ["orchestration has no threads"]),
        ("#include <mln/runtime/session.hpp>\n" + CLASS, ["are for the calling program; in orchestration, include"]),
        ("#include <mln/sdk/native.hpp>", ["list that source in [build.native]"]),
    ],
    ids=[
        "none",
        "plain",
        "two",
        "constructor",
        "throw",
        "file",
        "clock",
        "entropy",
        "socket",
        "lock",
        "host",
        "native",
    ],
)
def test_a_source_that_cannot_be_an_application_is_told_why(tmp_path, source, messages):
    errors = build(tmp_path, source, status=1)
    assert [message for message in messages if message not in errors] == [], errors
    assert not (tmp_path / "app.mln").exists()


def test_missing_libraries_are_named_by_their_packages(tmp_path):
    flags = json.dumps([f"--sysroot={tmp_path}", f"-resource-dir={tmp_path}"])
    errors = build(tmp_path, CLASS, f"[toolchain.cpp.orchestration]\nflags = {flags}\n", status=1)
    assert re.search("apt-get install wasi-libc .*libclang-rt-22-dev-wasm32", errors), errors


@pytest.mark.parametrize("use", [hook("application"), ""], ids=["as a hook", "unused"])
def test_an_export_must_be_published_as_a_hook(tmp_path, use):
    errors = build(tmp_path, CLASS + "ENTRYPOINT(App) PUBLISH(same, 7)", EXPORTS + use, status=1)
    assert 'does not publish a hook "same"' in errors


def test_a_hook_that_matches_nothing_is_led_to_near_paths(tmp_path):
    source = "#include <mln/sdk/sdk.hpp>\n" + CLASS + "ENTRYPOINT(App)\n"
    source += "PUBLISH(same, [](Mln::Runtime::Session&, Mln::Buffer output) { return output; })"
    hooks = hook("application.logit") + hook("*.logits") + hook("model.forwart") + hook("model.add")
    errors = build(tmp_path, source, EXPORTS + WITH_NET + hooks, status=1)
    assert re.findall(r'hook "(.*)" matches no path', errors) == ["application.logit", "model.forwart"], errors
    assert re.findall(r'did you mean "(.*)"', errors) == ["application.logits", "model.forward"]
