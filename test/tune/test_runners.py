"""What a runner can rely on, and tools/ssh-runner with a script in place of ssh."""

import os
import pty
import subprocess

import pytest
from command import MLN_RUN, read_terminal
from searches import FIXED, fake, tune

from bench.mlnc import PROGRAM, ROOT

SSH_RUNNER = ROOT / "tools/ssh-runner"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a shell script first on the PATH."""
    programs = tmp_path / "bin"
    programs.mkdir()
    monkeypatch.setenv("PATH", os.pathsep.join([str(programs), str(MLN_RUN.parent), os.environ["PATH"]]))

    def script(name, text):
        (programs / name).write_text(f"#!/bin/sh\n{text}\n")
        (programs / name).chmod(0o755)

    return script


def test_a_runner_cannot_wait_at_the_terminal_on_which_the_bar_is(model, install, monkeypatch):
    monkeypatch.setenv("MLN_PROGRESS", "auto")
    monkeypatch.setenv("TERM", "xterm")
    install("asking", "if (: </dev/tty) 2>/dev/null; then echo has a terminal; else echo has none; fi >&2; exit 1")
    keyboard, terminal = pty.openpty()
    command = ["setsid", "--wait", "--ctty", PROGRAM, "tune", model, *FIXED, "--runner", "asking"]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal):
        os.close(terminal)
        shown = read_terminal(keyboard)
    assert b"\r[" in shown
    assert b"has none" in shown


def test_the_ssh_runner_carries_files_both_ways(model, install):
    device = model.parent / "a device"
    device.mkdir()
    install("ssh", 'cd "$1" && exec sh -c "$2"')
    install("board", f'exec "{SSH_RUNNER}" "{device}" "$@"')
    found = tune(model, *FIXED, *fake(program="board"), "--candidates", "1")
    assert [kernel["changed"] for kernel in found["kernels"]].count(True) == 1
    assert len(list(device.glob(".mlnc-tune/*/*.mln"))) == 1


def bench_on(host, folder):
    artifact = folder / f"{host}.mln"
    artifact.write_text(host)
    return subprocess.run([SSH_RUNNER, host, "bench", artifact], cwd=folder, stdin=subprocess.DEVNULL, check=False)


def test_hosts_with_one_home_keep_their_own_files(tmp_path, install):
    install("ssh", 'exec sh -c "$2"')
    install("mln-run", "exit 7")
    assert [bench_on(host, tmp_path).returncode for host in ("first", "second")] == [7, 7]
    assert sorted(path.read_text() for path in tmp_path.glob(".mlnc-tune/*/*.mln")) == ["first", "second"]


def test_a_run_ends_with_its_connection(tmp_path, install):
    """All that the host sees of that is the end of its input."""
    install("ssh", 'exec sh -c "$2" </dev/null')
    install("mln-run", "exec sleep 20")
    assert bench_on("board", tmp_path).returncode == 128 + 9
