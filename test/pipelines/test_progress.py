"""What a build shows while it runs, on a terminal and elsewhere."""

import json
import os
import pty
import re
import subprocess
import termios

import pytest
from command import mlnc, read_terminal

from bench.mlnc import PROGRAM

STAGES = ["loading the model", "transforming the graph", "scheduling kernels", "generating code", "writing the weights"]


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("MLN_PROGRESS", "auto")


def on_terminal(*arguments, columns=80):
    """All that the command writes to a terminal, which has both its streams."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    with subprocess.Popen([PROGRAM, *map(str, arguments)], stdout=theirs, stderr=theirs):
        os.close(theirs)
        return read_terminal(ours).decode().replace("\r\n", "\n")


def status_lines(written):
    return re.findall(r"\r([^\r\n]+?)\x1b\[K", written)


def left_on_screen(written):
    return re.sub(r"(\r[^\r\n]*?\x1b\[K)*\r\x1b\[K", "", written)


def stages_in(lines):
    stages = (re.fullmatch(r"\[\d+\.\d s\] (.*?)(, \d+ of \d+ done)?", line)[1] for line in lines)
    return [stage for stage in dict.fromkeys(stages) if stage in STAGES]


def test_terminal_gets_one_line_that_leaves_no_trace(package, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    written = on_terminal("build", package, "--simulate")
    assert stages_in(status_lines(written)) == STAGES
    piped = mlnc("build", package, "--simulate", "--progress", "none")
    assert left_on_screen(written) == piped.stderr + piped.stdout


def test_line_fits_a_narrow_terminal_and_gives_way_to_an_error(make_package, tmp_path):
    package = make_package(tmp_path / "net", "[budget]\nmemory = 1\n")
    written = on_terminal("verify", package, "-o", tmp_path / "out", columns=20)
    assert max(map(len, status_lines(written))) == 19
    assert re.match(r"\S+synps.toml:10:\d+: \x1b\[1;31merror:\x1b\[0m ", left_on_screen(written))


@pytest.mark.parametrize(("term", "flags"), [("dumb", []), ("xterm", ["--json"])])
def test_dumb_terminal_and_json_get_no_escapes(package, monkeypatch, term, flags):
    monkeypatch.setenv("TERM", term)
    written = on_terminal("build", package, "--simulate", *flags)
    assert "--simulate has no effect" in written
    assert not re.search("[\r\x1b]", written)


def test_quiet_build_prints_only_warnings(package, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert on_terminal("build", package, "--quiet") == ""
    assert on_terminal("build", package, "--quiet", "--simulate").startswith("warning: --simulate")


def test_plain_progress_names_each_stage(package, monkeypatch):
    assert stages_in(mlnc("build", package, "--progress", "plain").stderr.splitlines()) == STAGES
    monkeypatch.setenv("MLN_PROGRESS", "plain")
    lines = mlnc("build", package, "--json").stderr.splitlines()
    assert stages_in(json.loads(line)["message"] for line in lines) == STAGES
    assert mlnc("build", package, "--progress", "none").stderr == ""
    monkeypatch.setenv("MLN_PROGRESS", "off")
    assert "the choices are auto, plain, none" in mlnc("build", package, status=1).stderr


def test_pipe_gets_nothing_until_a_build_has_taken_long(make_package, tmp_path):
    """The build waits for its record, which comes only once it has said something."""
    package = make_package(tmp_path / "net")
    mlnc("build", package)
    os.mkfifo(tmp_path / "record")
    command = [PROGRAM, "build", package, "--replay", tmp_path / "record"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as build:
        line = build.stderr.readline()
        (tmp_path / "record").write_bytes((package / "build/net.record.json").read_bytes())
        build.communicate()
    assert float(re.fullmatch(r"\[(\d+\.\d) s\] [a-z ]+\n", line)[1]) >= 10
    assert build.returncode == 0
